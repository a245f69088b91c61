import os
import re
from collections.abc import Mapping
from pathlib import Path

from inspect_ai.util import ComposeConfig, SandboxEnvironmentConfigType

from .. import _calls
from .._bridge import Bridge
from .._errors import FumehoodError
from . import _compose_file
from ._compose import plan_compose
from ._plan import Plan

# A Dockerfile is listed so that it is refused, and not passed over.
CONFIG_FILES = [
    *("fumehood.yaml", "fumehood.yml", "compose.yaml", "compose.yml"),
    *("docker-compose.yaml", "docker-compose.yml", "Dockerfile"),
]


async def plan_for(
    config: SandboxEnvironmentConfigType | None, metadata: Mapping[str, object]
) -> Plan:
    if config is None:
        return Plan({}, os.getcwd(), "user")
    if isinstance(config, ComposeConfig):
        data = config.model_dump(exclude_none=True, by_alias=True)
        return await _compose(_compose_file.as_text(data), "the task's ComposeConfig", os.getcwd())
    if not isinstance(config, str):
        hint = "Give the path of a manifest or of a Compose file."
        raise FumehoodError("bad-usage", f"{type(config).__name__} is no configuration", hint)

    path = Path.cwd() / config
    if re.search(r"(^|\.)Dockerfile($|\.)", path.name):
        hint = "Build it elsewhere, store it with `fumehood image import`, and name that image."
        raise FumehoodError("refused", f"{config}: fumehood does not build Dockerfiles", hint)
    if "compose" in path.name:
        return await _compose(_compose_file.read(path, metadata), config, str(path.parent))
    manifest, directory = await Bridge.shared().ask(_calls.load(path))
    return Plan(dict(manifest), directory, manifest.get("user", "user"))


async def _compose(data: object, source: str, directory: str) -> Plan:
    """The file is judged by itself first, so that nothing is downloaded for one that is refused."""
    _, images = plan_compose(data, source, directory, None)
    startups = {name: await startup_of(name, pull) for name, pull in images.items()}
    return plan_compose(data, source, directory, startups)[0]


async def startup_of(image: str, pull: bool) -> _calls.Startup:
    return await Bridge.shared().ask(_calls.image(image, pull))
