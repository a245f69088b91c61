"""The `fumehood bridge` process, which supervises all of this program's sandboxes."""

import asyncio
import atexit
import contextlib
import itertools
import os
import queue
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import IO, Any, ClassVar, Generic, TypeVar

from . import _frames
from ._errors import FumehoodError

PROTOCOL = 1

T = TypeVar("T")


@dataclass(frozen=True)
class Call(Generic[T]):
    """One request, and how to read its answer."""

    method: str
    params: Mapping[str, object]
    parse: Callable[[Any, list[bytes]], T]
    data: bytes = b""
    listeners: Mapping[str, Callable[[str], object] | None] = field(default_factory=dict)


def program() -> str:
    found = shutil.which(os.environ.get("FUMEHOOD_BIN") or "fumehood")
    if found is None:
        hint = "Install it as docs/getting-started.md says, or set $FUMEHOOD_BIN."
        raise FumehoodError("unsupported-host", "the fumehood command was not found", hint)
    return os.path.abspath(found)


def _environment() -> dict[str, str]:
    """The bridge works in `/`, where a relative path would name another home."""
    home = os.environ.get("FUMEHOOD_HOME")
    return {**os.environ, **({"FUMEHOOD_HOME": os.path.abspath(home)} if home else {})}


class Bridge:
    """It ends with this program, however that ends, and seals what is still running."""

    _shared: ClassVar["Bridge | None"] = None
    _starting: ClassVar[threading.Lock] = threading.Lock()

    def __init__(self) -> None:
        # In a session of its own, so that Ctrl-C leaves it to us to close the sandboxes.
        self._process = subprocess.Popen(
            [program(), "bridge"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd="/",
            env=_environment(),
            start_new_session=True,
        )
        self._lock = threading.Lock()
        self._ids = itertools.count(1)
        self._open: dict[int, tuple[Call[Any], Future[Any]]] = {}
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._failure: FumehoodError | None = None
        threading.Thread(target=self._write, args=[self._process.stdin], daemon=True).start()
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()
        atexit.register(self._quit)
        os.register_at_fork(after_in_child=self._disown)

    @classmethod
    def shared(cls) -> "Bridge":
        """The running one, with its environment brought up to date with this program's."""
        with cls._starting:
            if cls._shared is None or cls._shared._failure:
                cls._shared = cls()
            cls._shared._tell("environment", variables=_environment())
            return cls._shared

    def wait(self, call: Call[T]) -> T:
        number, answer = self._send(call)
        try:
            return answer.result()
        except KeyboardInterrupt:
            self._tell("cancel", request=number)
            raise

    async def ask(self, call: Call[T]) -> T:
        loop = asyncio.get_running_loop()
        number, answer = self._send(call)
        try:
            return await asyncio.wrap_future(answer, loop=loop)
        except asyncio.CancelledError:
            self._tell("cancel", request=number)
            raise

    def _tell(self, method: str, **params: object) -> "Future[None]":
        return self._send(Call(method, params, lambda *_: None))[1]

    def _send(self, call: Call[T]) -> tuple[int, "Future[T]"]:
        number = next(self._ids)
        params = {name: value for name, value in call.params.items() if value is not None}
        try:
            frame = _frames.encode({"id": number, "method": call.method, **params}, call.data)
        except (TypeError, ValueError) as error:
            raise FumehoodError("bad-usage", f"only plain data can be sent: {error}") from error
        answer: Future[T] = Future()
        # A running future cannot be cancelled, so only the reader ever settles it.
        answer.set_running_or_notify_cancel()
        with self._lock:
            if self._failure:
                answer.set_exception(self._failure)
            else:
                self._open[number] = (call, answer)
                self._outbox.put(frame)
        return number, answer

    def _write(self, stream: IO[bytes]) -> None:
        with contextlib.suppress(BrokenPipeError), stream:  # The reader reports its end.
            while (frame := self._outbox.get()) is not None:
                stream.write(frame)
                stream.flush()

    def _read(self, stream: IO[bytes]) -> None:
        hint = "Its sandboxes have stopped by themselves. The next fumehood command seals them."
        failure = FumehoodError("harness-fault", "the fumehood process has ended", hint)
        try:
            with contextlib.suppress(EOFError), stream:
                if _frames.read(stream)[0].get("protocol") != PROTOCOL:
                    hint = "Install this package and the fumehood command from the same clone."
                    failure = FumehoodError("unsupported-host", "fumehood's version differs", hint)
                    return
                while True:
                    self._receive(*_frames.read(stream))
        finally:
            with self._lock:
                self._failure = failure
            self._outbox.put(None)
            while self._open:
                self._open.popitem()[1][1].set_exception(failure)
            self._process.wait()

    def _receive(self, head: dict[str, Any], fields: list[bytes]) -> None:
        if head["id"] not in self._open:
            return
        call, answer = self._open[head["id"]]
        try:
            if "stream" in head:
                if listener := call.listeners.get(head["stream"]):
                    listener(head["text"])
                return
            if "error" in head:
                answer.set_exception(FumehoodError(**head["error"]))
            else:
                answer.set_result(call.parse(head["result"], fields))
        except Exception as error:  # The caller's own, in a listener. It ends the command too.
            self._tell("cancel", request=head["id"])
            answer.set_exception(error)
        del self._open[head["id"]]

    def _quit(self) -> None:
        if self._tell("quit").exception() is None:
            self._outbox.put(None)
            self._process.wait()

    def _disown(self) -> None:
        """A forked child has no threads to serve it, and must not keep the bridge's input open."""
        Bridge._starting, self._lock = threading.Lock(), threading.Lock()
        self._failure = FumehoodError("not-running", "the sandbox belongs to the parent process")
        if self._process.stdin and not self._process.stdin.closed:
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, self._process.stdin.fileno(), inheritable=False)
            os.close(nowhere)
