import contextlib
import errno
import posixpath
from collections import deque
from collections.abc import Iterator
from typing import Literal, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
)

from .. import AsyncWorkload, FumehoodError
from ._plan import Plan
from ._users import Account

_CANNOT_RUN = 126
_UIDS = {"root": "0", "user": "1000"}


class _Tail:
    """The end of a stream, which is where a command says what went wrong."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._chunks: deque[bytes] = deque()
        self._size = 0

    def add(self, text: str) -> None:
        self._chunks.append(text.encode())
        self._size += len(self._chunks[-1])
        while self._size - len(self._chunks[0]) >= self._max_bytes:
            self._size -= len(self._chunks.popleft())

    def __str__(self) -> str:
        return b"".join(self._chunks)[-self._max_bytes :].decode(errors="ignore")


@contextlib.contextmanager
def _as_inspect_expects(path: str = "") -> Iterator[None]:
    """Inspect shows these errors to the model. Any other fails the sample."""
    try:
        yield
    except FumehoodError as error:
        match error.code:
            case "not-running":
                raise SandboxUnavailableError(error.message) from error
            case "file-too-large":
                limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR
                raise OutputLimitExceededError(limit, None) from error
            case "file-not-found":
                raise FileNotFoundError(errno.ENOENT, "No such file or directory", path) from error
            case "file-wrong-kind" if error.message.lower().endswith(" a directory"):
                why = error.message.rpartition(": ")[2]
                raise IsADirectoryError(errno.EISDIR, why, path) from error
            case "file-denied" | "file-wrong-kind" | "file-failed":
                why = error.message.rpartition(": ")[2]
                raise PermissionError(errno.EACCES, why, path) from error
        raise


class LiveEnvironment(SandboxEnvironment):
    """Inspect's commands and files, in one sandbox."""

    def __init__(self, box: AsyncWorkload, plan: Plan, usual: Account | None) -> None:
        super().__init__()
        self.box = box
        self._plan = plan
        self._usual = usual

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,  # noqa: ASYNC109 (Inspect's signature)
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        stdout, stderr = (_Tail(SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE) for _ in range(2))
        try:
            with _as_inspect_expects():
                account = await self._account(user)
                result = await self.box.commands.run(
                    account.command(cmd) if account else cmd,
                    cwd=self._path(cwd or "."),
                    env=(account.env if account else {}) | (env or {}),
                    stdin=input,
                    timeout=timeout or None,
                    max_output_bytes=0,
                    on_stdout=stdout.add,
                    on_stderr=stderr.add,
                )
        except FumehoodError as error:
            if error.code != "bad-usage":
                raise
            # A model can write a command that cannot be sent, such as one with a NUL in it.
            return ExecResult(False, _CANNOT_RUN, "", f"{error.message}\n")
        out, err = str(stdout), str(stderr)
        if result.sandbox_stopped:
            raise SandboxUnavailableError(f"fumehood stopped the run {self.box.run_id}")
        if result.timed_out:
            raise SandboxTimeoutError(f"it ran for over {timeout} s", out + err, reason="command")
        denial = f"{cmd[0]}: Permission denied\n"
        if (
            result.exit_code == _CANNOT_RUN
            and err.removeprefix("setpriv: failed to execute ") == denial
        ):
            raise PermissionError(errno.EACCES, "Permission denied", cmd[0])
        return ExecResult(result.exit_code == 0, result.exit_code, out, err)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        with _as_inspect_expects(file):
            if account := await self._account(user):
                await account.write(self.box, self._path(file), contents)
            else:
                await self.box.files.write(self._path(file), contents)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...

    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        path, limit = self._path(file), SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        with _as_inspect_expects(file):
            if account := await self._account(user):
                content = await account.read(self.box, path, limit)
            else:
                content = await self.box.files.read_bytes(path, max_bytes=limit)
        return content.decode() if text else content

    def default_polling_interval(self) -> float:
        return 0.2

    def _path(self, path: str) -> str:
        return posixpath.join(self._plan.cwd, path)

    async def _account(self, user: str | None) -> Account | None:
        """None stands for whom the sandbox was started as."""
        own = self._plan.user
        if user is None or user in (own, _UIDS.get(own)):
            return self._usual
        if not self._plan.has_many_users:
            raise SandboxUserUnsupportedError(
                f"this sandbox has no user but {own}, and so no {user}. The vm driver has more."
            )
        account = await Account.find(self.box, user)
        if account is None:
            raise SandboxUserUnsupportedError(f"the sandbox has no user {user}")
        return account if account.uid != 0 else None
