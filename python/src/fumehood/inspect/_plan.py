from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

WORKSPACE = "/workspace"


@dataclass(frozen=True)
class Plan:
    """What a task's sandbox configuration comes to."""

    manifest: dict[str, Any]
    directory: str
    """What the manifest's host paths start from."""
    user: str
    """Who runs a command that names nobody."""
    name: str = "default"
    cwd: str = WORKSPACE
    service_cwds: Mapping[str, str] = field(default_factory=dict)

    def of_service(self, name: str) -> "Plan":
        keys = {"driver": self.manifest.get("driver"), **self.manifest["services"][name]}
        cwd = self.service_cwds.get(name, WORKSPACE)
        return Plan(keys, self.directory, keys.get("user", "user"), name, cwd)

    @property
    def has_many_users(self) -> bool:
        """A guest can be started as root, unless the manifest would then run something as root."""
        runs_itself = self.manifest.get("command") or self.manifest.get("setup")
        return self.manifest.get("driver") == "vm" and (self.user == "root" or not runs_itself)
