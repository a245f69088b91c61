"""Maps Compose onto a manifest. Whatever would be lost on the way is refused by name."""

import graphlib
from collections.abc import Mapping
from typing import Any, TypeAlias

from .._calls import Startup
from .._errors import FumehoodError
from ._compose_service import Service, is_true
from ._plan import WORKSPACE, Plan

EXTENSION = "x-fumehood"
_HINT = (
    f"Remove each, or accept its loss under `{EXTENSION}: {{ignore: [KEY]}}`. See docs/python.md."
)

Startups: TypeAlias = Mapping[str, Startup] | None
"""By image, or None while the images have not been looked at."""

Planned: TypeAlias = tuple[Plan, dict[str, bool]]
"""With the plan come its images, and whether each may be pulled."""


def plan_compose(data: Any, source: str, directory: str, startups: Startups) -> Planned:
    problems: list[tuple[str, str]] = []
    try:
        extension = _typed(_mapping(_mapping(data, "it").get(EXTENSION), EXTENSION))
        ignore = extension.pop("ignore", None) or []
        ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        planned = _plan(data or {}, extension, directory, startups, problems)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        message = f"{source} is not a Compose file that can be read: {error}"
        raise FumehoodError("bad-manifest", message, "Check it against docs/python.md.") from error
    lines = [
        f"{source}: {key}: {why}"
        for key, why in problems
        if ignored.isdisjoint({key, key.rpartition(".")[2]})
    ]
    if lines:
        raise FumehoodError("refused", "\n".join(lines), _HINT)
    return planned


def _plan(
    data: Any, extension: Any, directory: str, startups: Startups, problems: list[tuple[str, str]]
) -> Planned:
    known = ("services", "networks", "name", "version")
    problems += [(k, "has no counterpart") for k in data if k not in known and k[:2] != "x-"]
    listed = _mapping(data.get("services"), "services")
    given = {name: _mapping(spec, f"services.{name}") for name, spec in listed.items()}
    marked = [name for name, spec in given.items() if is_true(spec.get("x-default"))]
    if not given:
        raise ValueError("it has no services")
    main = next(iter(marked), "default" if "default" in given else next(iter(given)))

    is_vm = extension.get("driver") == "vm"
    services: dict[str, Service] = {}
    images: dict[str, bool] = {}
    for name, spec in given.items():
        startup: Startup | None = Startup()
        # The extension's image is a manifest's, and so is started as in a manifest.
        if (image := spec.get("image")) and not (name == main and "image" in extension):
            is_local = is_true(spec.get("x-local")) or spec.get("pull_policy") == "never"
            images[image] = images.get(image, True) and not is_local
            startup = None if startups is None else startups[image]
        services[name] = Service(name, spec, startup, problems, is_main=name == main, is_vm=is_vm)
    _check_networks(
        given, _mapping(data.get("networks"), "networks"), "network" in extension, problems
    )
    needs = {name: list(spec.get("depends_on") or []) for name, spec in given.items()}
    for name, needed in needs.items():
        if "service_completed_successfully" in str(given[name].get("depends_on")):
            problems.append((f"services.{name}.depends_on", "no service's exit is waited for"))
        if unknown := sorted(set(needed) - given.keys()):
            raise ValueError(f"services.{name}.depends_on: there is no service {unknown[0]}")
        if main in needed:
            problems.append((f"services.{name}.depends_on", f"{main} always starts last"))
    order = [name for name in graphlib.TopologicalSorter(needs).static_order() if name != main]

    own = services[main]
    manifest = own.keys | ({"services": {it: services[it].keys for it in order}} if order else {})
    for key, value in extension.items():
        is_section = isinstance(value, dict) and isinstance(manifest.get(key), dict)
        manifest[key] = manifest[key] | value if is_section else value
    cwds = {name: it.cwd for name, it in services.items() if it.cwd}
    user = extension.get("user", own.user)
    return Plan(manifest, directory, user, main, cwds.pop(main, WORKSPACE), cwds), images


def _check_networks(
    services: Any, networks: Any, is_chosen: bool, problems: list[tuple[str, str]]
) -> None:
    """A run's sandboxes share one network, which has no way out unless the manifest gives one."""
    for name, network in networks.items():
        for key, value in (network or {}).items():
            if key != "internal" and (key, value) != ("driver", "bridge"):
                problems.append((f"networks.{name}.{key}", "has no counterpart"))
    joined: dict[str, set[str]] = {}
    for name, spec in services.items():
        where, mode = f"services.{name}", spec.get("network_mode")
        own = spec.get("networks") or ["default"]
        joined[name] = set() if mode == "none" else set(own)
        if isinstance(own, dict) and any(own.values()):
            problems.append((f"{where}.networks", "a service has its name, and no other address"))
        is_open = any(not is_true((networks.get(it) or {}).get("internal")) for it in joined[name])
        if mode not in (None, "none", "bridge"):
            problems.append((f"{where}.network_mode", f"{mode} has no counterpart"))
        elif is_open and not is_chosen:
            ways = f"Use none, an internal network, or {EXTENSION}.network"
            why = f"Docker would give it the internet. {ways}"
            problems.append((f"{where}.network_mode", why))
    if len(joined) > 1 and not all(a & b for a in joined.values() for b in joined.values()):
        problems.append(("networks", "the services of a run cannot be kept from each other"))


def _mapping(value: Any, name: str) -> dict[str, Any]:
    if value is None or isinstance(value, dict):
        return value or {}
    raise ValueError(f"{name} must be keys with values")


def _typed(data: Any, is_text: bool = False) -> Any:
    """The extension has a manifest's keys, some of which take numbers and booleans."""
    if isinstance(data, dict):
        texts = ("env", "labels", "command", "setup", "image", "body", "headers", "value")
        return {key: _typed(value, is_text or key in texts) for key, value in data.items()}
    if isinstance(data, list):
        return [_typed(item, is_text) for item in data]
    if is_text or not isinstance(data, str):
        return data
    return int(data) if data.isdecimal() else {"true": True, "false": False}.get(data.lower(), data)
