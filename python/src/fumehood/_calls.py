"""What can be asked of the bridge, for the blocking and the asynchronous client alike."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, TypedDict

from ._bridge import Bridge, Call

Manifest: TypeAlias = Mapping[str, Any]
"""A manifest's keys, as docs/manifest.md has them."""

Report: TypeAlias = dict[str, Any]
"""What `fumehood show --json` prints."""

HostPath: TypeAlias = str | os.PathLike[str]


class CommandOptions(TypedDict, total=False):
    cwd: str | None
    env: Mapping[str, str] | None
    stdin: str | bytes | None
    timeout: float | None
    """Seconds. The command is then killed, with all that it started."""
    max_output_bytes: int
    """How much of each stream the result holds. Default: 64 MiB."""
    on_stdout: Callable[[str], object] | None
    """Gets all of the output. It is called on another thread, and must not block."""
    on_stderr: Callable[[str], object] | None


@dataclass(frozen=True)
class CommandResult:
    """A non-zero exit is a result. Only a failure of fumehood itself is an exception."""

    exit_code: int
    """128 + N after signal N."""
    signal: str | None
    stdout_bytes: bytes
    stderr_bytes: bytes
    truncated: bool
    timed_out: bool
    out_of_memory: bool
    sandbox_stopped: bool

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")


@dataclass(frozen=True)
class DirectoryEntry:
    name: str
    path: str
    type: Literal["file", "directory", "symlink", "other"]
    size: int


def _as_bytes(data: str | bytes | None) -> bytes:
    return data.encode() if isinstance(data, str) else data or b""


def _nothing(_result: Any, _fields: list[bytes]) -> None:
    return None


def _result(result: Any, fields: list[bytes]) -> CommandResult:
    stdout, stderr = fields
    return CommandResult(
        exit_code=result["exitCode"],
        signal=result["signal"],
        stdout_bytes=stdout,
        stderr_bytes=stderr,
        truncated=result["truncated"],
        timed_out=result["timedOut"],
        out_of_memory=result["outOfMemory"],
        sandbox_stopped=result["sandboxStopped"],
    )


@dataclass
class Handle:
    """One sandbox of a bridge."""

    bridge: Bridge
    number: int
    run_id: str
    bundle: str
    services: Sequence[str]
    service: str | None = None
    """Where commands and files are, if not in the run's own sandbox."""
    report: Report | None = None

    def within(self, service: str) -> "Handle":
        return replace(self, service=service)

    @property
    def _place(self) -> dict[str, object]:
        return {"sandbox": self.number, "service": self.service}

    def run(self, command: str | Sequence[str], options: CommandOptions) -> Call[CommandResult]:
        if unknown := options.keys() - CommandOptions.__optional_keys__:
            raise TypeError(f"run() has no option {', '.join(sorted(unknown))}")
        listeners = {"stdout": options.get("on_stdout"), "stderr": options.get("on_stderr")}
        timeout = options.get("timeout")
        params = {
            **self._place,
            "command": command if isinstance(command, str) else list(command),
            "cwd": options.get("cwd"),
            "env": dict(options.get("env") or {}),
            "timeoutMs": None if timeout is None else math.ceil(timeout * 1000),
            "maxOutputBytes": options.get("max_output_bytes"),
            "follow": any(listeners.values()),
        }
        return Call("run", params, _result, _as_bytes(options.get("stdin")), listeners)

    def read(self, path: str, max_bytes: int | None) -> Call[bytes]:
        params = {**self._place, "path": path, "maxBytes": max_bytes}
        return Call("read", params, lambda _, fields: fields[0])

    def write(self, path: str, content: str | bytes) -> Call[None]:
        return Call("write", {**self._place, "path": path}, _nothing, _as_bytes(content))

    def list(self, path: str) -> Call[Sequence[DirectoryEntry]]:
        params = {**self._place, "path": path}
        return Call("list", params, lambda entries, _: [DirectoryEntry(**it) for it in entries])

    def narrow(self, keep: Sequence[str | Mapping[str, Any]]) -> Call[None]:
        return Call("narrow", {"sandbox": self.number, "keep": keep}, _nothing)

    def end(self, kill_reason: str | None) -> Call[Report]:
        def keep(report: Report, _fields: Any) -> Report:
            self.report = report
            return report

        method = "close" if kill_reason is None else "kill"
        return Call(method, {"sandbox": self.number, "reason": kill_reason}, keep)


def create(bridge: Bridge, manifest: Manifest | None, directory: HostPath) -> Call[Handle]:
    params = {"manifest": dict(manifest or {}), "directory": os.path.abspath(directory)}

    def parse(it: Any, _fields: Any) -> Handle:
        return Handle(bridge, it["sandbox"], it["runId"], it["bundle"], it["services"])

    return Call("create", params, parse)


def load(file: HostPath) -> Call[tuple[Manifest, str]]:
    """Checks a manifest file, and gives its keys and the folder that its paths start from."""
    params = {"file": os.path.abspath(file)}
    return Call("load", params, lambda it, _: (it["manifest"], it["directory"]))


@dataclass(frozen=True)
class Startup:
    """An image's USER, ENTRYPOINT, CMD and WORKDIR."""

    user: str = ""
    entrypoint: Sequence[str] = ()
    command: Sequence[str] = ()
    workdir: str = ""


def image(name: str, pull: bool) -> Call[Startup]:
    """With `pull`, an image that the store lacks is fetched."""
    return Call("image", {"image": name, "pull": pull}, lambda it, _: Startup(**it or {}))
