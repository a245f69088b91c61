"""Commands and files as another user of a guest that was started as root."""

import errno
import os
from dataclasses import dataclass

from .. import AsyncWorkload, CommandResult, FumehoodError

SETPRIV = "/usr/bin/setpriv"
_FILE_SECONDS = 600

# Root runs these, so each has a whole path. Without the chown, /dev/stdout could not be opened.
_OWN_STREAMS = '/bin/chown "$0" /proc/$$/fd/0 /proc/$$/fd/1 /proc/$$/fd/2; exec "$@"'

_NO_SPECIAL_FILE = '[ -e "$0" ] && [ ! -f "$0" ] && [ ! -d "$0" ] && exit 1;'
_READ = f'{_NO_SPECIAL_FILE} exec cat -- "$0"'
_WRITE = (
    f'{_NO_SPECIAL_FILE} {{ [ -d "${{0%/*}}/" ] || mkdir -p -- "${{0%/*}}"; }} && exec cat >"$0"'
)
_PLAIN = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}

_FAILURES = {
    os.strerror(errno.EACCES): "file-denied",
    os.strerror(errno.EROFS): "file-denied",
    os.strerror(errno.ENOENT): "file-not-found",
    os.strerror(errno.EISDIR): "file-wrong-kind",
    os.strerror(errno.ENOTDIR): "file-wrong-kind",
}


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int
    name: str | None
    home: str

    @classmethod
    async def find(cls, box: AsyncWorkload, user: str) -> "Account | None":
        """`user` is a name or a uid, with an optional `:GID`."""
        who, _, group = user.partition(":")
        if group and not group.isdecimal():
            return None
        passwd = await box.files.read_bytes("/etc/passwd", max_bytes=1 << 20)
        for line in passwd.decode(errors="replace").splitlines():
            match line.split(":"):
                case [name, _, uid, gid, _, home, _] if who in (name, uid):
                    if uid.isdecimal() and gid.isdecimal():
                        return cls(int(uid), int(group or gid), name, home)
        return cls(int(who), int(group or who), None, "/") if who.isdecimal() else None

    @property
    def env(self) -> dict[str, str]:
        return {"HOME": self.home, "USER": self.name or str(self.uid)}

    @property
    def _setpriv(self) -> list[str]:
        groups = "--init-groups" if self.name else "--clear-groups"
        return [SETPRIV, f"--reuid={self.uid}", f"--regid={self.gid}", groups, "--"]

    def command(self, argv: list[str]) -> list[str]:
        return ["/bin/sh", "-c", _OWN_STREAMS, str(self.uid), *self._setpriv, *argv]

    async def read(self, box: AsyncWorkload, path: str, max_bytes: int) -> bytes:
        result = await box.commands.run(
            [*self._setpriv, "/bin/sh", "-c", _READ, path],
            env=_PLAIN,
            timeout=_FILE_SECONDS,
            max_output_bytes=max(max_bytes, 4096),
        )
        if result.truncated or len(result.stdout_bytes) > max_bytes:
            raise FumehoodError("file-too-large", f"{path} is over {max_bytes} bytes")
        _require(result, f"cannot read {path}")
        return result.stdout_bytes

    async def write(self, box: AsyncWorkload, path: str, content: str | bytes) -> None:
        argv = [*self._setpriv, "/bin/sh", "-c", _WRITE, path]
        result = await box.commands.run(argv, env=_PLAIN, stdin=content, timeout=_FILE_SECONDS)
        _require(result, f"cannot write {path}")


def _require(result: CommandResult, what: str) -> None:
    """Fails as the sandbox's own file calls do."""
    if result.sandbox_stopped:
        raise FumehoodError("not-running", "the sandbox stopped")
    if result.exit_code != 0:
        why = result.stderr.strip().rpartition(": ")[2]
        code = _FAILURES.get(why, "file-failed") if why else "file-wrong-kind"
        raise FumehoodError(code, f"{what}: {why or 'not an ordinary file'}")
