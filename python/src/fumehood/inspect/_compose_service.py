import os
import re
import shlex
from typing import Any

from .._calls import Startup

_USERS = dict.fromkeys(["", "root", "root:root", "0", "0:0"], "root")
_USERS |= dict.fromkeys(["1000", "1000:1000"], "user")

_IDLE = (["tail", "-f", "/dev/null"], ["sleep", "infinity"])
"""These only keep a container alive, which a sandbox does not need."""

_WITHOUT_EFFECT = {"init", "stop_grace_period", "stop_signal", "labels", "stdin_open", "tty"}
_READ_ELSEWHERE = {
    *("image", "command", "entrypoint", "working_dir", "user"),
    *("networks", "network_mode", "depends_on"),
}
_WHY_NOT = {
    "build": "fumehood builds no images. Build it elsewhere, and use `fumehood image import`",
    "cpus": "only the vm driver limits processors, and only to a whole number from 1",
    "env_file": "list the variables under environment",
    "ports": "nothing is published on the host. For other services, use expose",
}


def is_true(value: str | None) -> bool:
    return (value or "").lower() in ("true", "yes", "on")


def _words(command: Any) -> list[str]:
    return shlex.split(command) if isinstance(command, str) else list(command or [])


def _command_of(spec: Any, image: Startup) -> list[str]:
    """As in Compose, an entrypoint of the service's own also drops the image's CMD."""
    entrypoint, command = spec.get("entrypoint"), spec.get("command")
    if entrypoint is not None:
        return _words(entrypoint) + _words(command)
    return [*image.entrypoint, *(image.command if command is None else _words(command))]


class Service:
    """One Compose service, as the keys of a manifest or of one of its services."""

    def __init__(
        self,
        name: str,
        spec: Any,
        startup: Startup | None,
        problems: list[tuple[str, str]],
        *,
        is_main: bool,
        is_vm: bool,
    ) -> None:
        """`startup` is its image's, which fills in what it leaves out. None is not yet known."""
        self._name, self._problems, self._is_main, self._is_vm = name, problems, is_main, is_vm
        image = startup or Startup()
        user = spec.get("user") or image.user
        self.keys: dict[str, Any] = {}
        self.cwd: str = spec.get("working_dir") or image.workdir
        self.user: str = _USERS.get(user, user)

        if spec.get("image"):
            self.keys["image"] = spec["image"]
        elif "build" not in spec:
            self._refuse("image", "is missing")
        if (words := _command_of(spec, image)) and not (is_main and words in _IDLE):
            enter = ["/bin/sh", "-c", 'mkdir -p "$0" && cd "$0" && exec "$@"', self.cwd]
            self.keys["command"] = (enter if self.cwd else []) + words
        elif startup and not is_main:
            self._refuse("command", "is missing, and the image has none")
        self.keys["user"] = "root" if self.user == "root" else "user"
        can_change_user = is_vm and is_main and "command" not in self.keys
        if self.user not in ("root", "user") and not can_change_user:
            whose = f"is {user!r}" if spec.get("user") else f"the image's USER is {user!r}"
            why = "only root and 1000 exist, except for Inspect's commands in a virtual machine"
            self._refuse("user", f"{whose}, and {why}")
        for key, value in spec.items():
            is_known = key in _WITHOUT_EFFECT | _READ_ELSEWHERE or key.startswith("x-")
            if not is_known and value is not None and not self._map(key, value):
                self._refuse(key, _WHY_NOT.get(key, "has no counterpart"))
        if not is_main and "ports" not in self.keys:
            self._refuse("expose", "is missing, and only listed ports can be reached")

    def _refuse(self, key: str, why: str) -> None:
        self._problems.append((f"services.{self._name}.{key}", why))

    def _map(self, key: str, value: Any) -> bool:
        """Returns whether the key is honoured."""
        match key, value:
            case "environment", _:
                pairs = value.items() if isinstance(value, dict) else map(_assignment, value)
                taken = {name: os.environ.get(name) if it is None else it for name, it in pairs}
                self.keys["env"] = {name: it for name, it in taken.items() if it is not None}
            case "mem_limit" | "deploy.resources.limits.memory", str():
                # To Docker, a gigabyte is always 1024 megabytes.
                self.keys.setdefault("limits", {})["memory"] = value.lower().removesuffix("b")
            case "pids_limit" | "deploy.resources.limits.pids", str():
                self.keys.setdefault("limits", {})["processes"] = int(value)
            case "cpus" | "deploy.resources.limits.cpus", str() if self._is_vm:
                if not (whole := re.fullmatch(r"0*([1-9]\d*)(?:\.0*)?", value)):
                    return False
                self.keys["vm"] = {"cpus": int(whole[1])}
            case "deploy" | "deploy.resources" | "deploy.resources.limits", dict():
                for name, part in value.items():
                    if not self._map(f"{key}.{name}", part):
                        self._refuse(f"{key}.{name}", _WHY_NOT.get(name, "has no counterpart"))
            case "volumes", list():
                self.keys["mounts"] = [mount for it in value if (mount := self._mount(it))]
            case "expose", list() if not self._is_main:
                ports = [re.fullmatch(r"(\d+)(?:/tcp)?", it) for it in value]
                self.keys["ports"] = [int(it[1]) for it in ports if it]
                return all(ports)
            case "healthcheck", dict() if value.get("test") == ["NONE"] or is_true(
                value.get("disable")
            ):
                pass
            case "healthcheck", {"test": test} if not self._is_main:
                is_argv = isinstance(test, list) and test[0] == "CMD"
                line = test if isinstance(test, str) else " ".join(test[1:])
                self.keys["ready"] = {"command": test[1:] if is_argv else line, "within": "5m"}
            case "cap_drop", _:
                return not self._is_vm  # A container has no capability to begin with.
            case "pull_policy", "never" | "missing" | "if_not_present":
                pass
            case "restart" | "privileged", str():
                return value.lower() in ("false", "no", "off")
            case _:
                return False
        return True

    def _mount(self, volume: Any) -> dict[str, str] | None:
        match volume.split(":") if isinstance(volume, str) else volume:
            case [source, target, "ro"] if source.startswith((".", "/", "~")):
                return {"source": source, "target": target}
            case {"type": "bind", "source": source, "target": target, "read_only": flag} if is_true(
                flag
            ):
                return {"source": source, "target": target}
        self._refuse("volumes", f"only a read-only host path can be mounted, not {volume}")
        return None


def _assignment(text: str) -> tuple[str, str | None]:
    name, equals, value = text.partition("=")
    return name, value if equals else None
