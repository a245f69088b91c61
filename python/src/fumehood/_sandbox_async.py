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
from ._sandbox import KILL_REASON


class AsyncCommands:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    async def run(
        self, command: str | Sequence[str], **options: Unpack[CommandOptions]
    ) -> CommandResult:
        """Cancelling it kills the command, and all that it started."""
        return await self._handle.bridge.ask(self._handle.run(command, options))


class AsyncFiles:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    async def read(self, path: str, *, max_bytes: int | None = None) -> str:
        return (await self.read_bytes(path, max_bytes=max_bytes)).decode()

    async def read_bytes(self, path: str, *, max_bytes: int | None = None) -> bytes:
        return await self._handle.bridge.ask(self._handle.read(path, max_bytes))

    async def write(self, path: str, content: str | bytes) -> None:
        await self._handle.bridge.ask(self._handle.write(path, content))

    async def list(self, path: str = ".") -> Sequence[DirectoryEntry]:
        return await self._handle.bridge.ask(self._handle.list(path))


class AsyncWorkload:
    def __init__(self, handle: Handle) -> None:
        self.run_id = handle.run_id
        self.commands = AsyncCommands(handle)
        self.files = AsyncFiles(handle)


class AsyncSandbox(AsyncWorkload):
    """`Sandbox`, for asyncio."""

    def __init__(self, handle: Handle) -> None:
        super().__init__(handle)
        self._handle = handle
        self.bundle = handle.bundle
        self.services = {name: AsyncWorkload(handle.within(name)) for name in handle.services}

    @classmethod
    async def create(cls, manifest: Manifest | None = None, *, directory: HostPath = ".") -> Self:
        """Cancelling it tears down what was made so far."""
        bridge = Bridge.shared()
        return cls(await bridge.ask(_calls.create(bridge, manifest, directory)))

    @classmethod
    async def from_file(cls, file: HostPath) -> Self:
        manifest, directory = await Bridge.shared().ask(_calls.load(file))
        return await cls.create(manifest, directory=directory)

    async def narrow(self, keep: Sequence[str | Mapping[str, Any]]) -> None:
        await self._handle.bridge.ask(self._handle.narrow(keep))

    async def close(self) -> Report:
        return self._handle.report or await self._handle.bridge.ask(self._handle.end(None))

    async def kill(self, reason: str = KILL_REASON) -> Report:
        return self._handle.report or await self._handle.bridge.ask(self._handle.end(reason))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
