from collections.abc import Mapping, Sequence
from typing import Any, Self, Unpack

from . import _calls
from ._bridge import Bridge
from ._calls import (
    CommandOptions,
    CommandResult,
    DirectoryEntry,
    Handle,
    HostPath,
    Manifest,
    Report,
)

KILL_REASON = "stopped by the program that started it"


class Commands:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def run(self, command: str | Sequence[str], **options: Unpack[CommandOptions]) -> CommandResult:
        """Runs a line with /bin/sh, or a program with exactly these arguments."""
        return self._handle.bridge.wait(self._handle.run(command, options))


class Files:
    """Files as the workload sees them, with its rights. Relative paths start at /workspace."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def read(self, path: str, *, max_bytes: int | None = None) -> str:
        return self.read_bytes(path, max_bytes=max_bytes).decode()

    def read_bytes(self, path: str, *, max_bytes: int | None = None) -> bytes:
        """A file over `max_bytes`, by default 128 MiB, is an error and never a part."""
        return self._handle.bridge.wait(self._handle.read(path, max_bytes))

    def write(self, path: str, content: str | bytes) -> None:
        """Makes the folders above the file, and replaces what it held."""
        self._handle.bridge.wait(self._handle.write(path, content))

    def list(self, path: str = ".") -> Sequence[DirectoryEntry]:
        return self._handle.bridge.wait(self._handle.list(path))


class Workload:
    """The inside of a run's own sandbox, or of one of its services."""

    def __init__(self, handle: Handle) -> None:
        self.run_id = handle.run_id
        self.commands = Commands(handle)
        self.files = Files(handle)


class Sandbox(Workload):
    """One run, in which any number of commands can be started, from any thread."""

    def __init__(self, handle: Handle) -> None:
        super().__init__(handle)
        self._handle = handle
        self.bundle = handle.bundle
        """The folder that holds the evidence once the run is sealed."""
        self.services = {name: Workload(handle.within(name)) for name in handle.services}

    @classmethod
    def create(cls, manifest: Manifest | None = None, *, directory: HostPath = ".") -> Self:
        """Returns once it is admitted, confined and probed. Host paths start at `directory`."""
        bridge = Bridge.shared()
        return cls(bridge.wait(_calls.create(bridge, manifest, directory)))

    @classmethod
    def from_file(cls, file: HostPath) -> Self:
        manifest, directory = Bridge.shared().wait(_calls.load(file))
        return cls.create(manifest, directory=directory)

    def narrow(self, keep: Sequence[str | Mapping[str, Any]]) -> None:
        """Gives up all network access but what `keep` matches."""
        self._handle.bridge.wait(self._handle.narrow(keep))

    def close(self) -> Report:
        """Stops what still runs, tears down, proves that, and seals. It can be repeated."""
        return self._handle.report or self._handle.bridge.wait(self._handle.end(None))

    def kill(self, reason: str = KILL_REASON) -> Report:
        """The kill switch: contains the run, pages, and seals it."""
        return self._handle.report or self._handle.bridge.wait(self._handle.end(reason))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
