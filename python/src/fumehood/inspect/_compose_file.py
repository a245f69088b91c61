"""Reads a Compose file into mappings, lists, text and None."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml
from dotenv import dotenv_values

from .._errors import FumehoodError

_VARIABLE = re.compile(r"\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:(:?)([-?+])([^{}]*))?\}|\{)")


class _Loader(yaml.SafeLoader):
    """Keeps `1.10` and `no` as they were typed, and refuses a repeated key, as Compose does."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen: set[str] = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise ValueError(f"line {key.start_mark.line + 1}: {name} is given twice")
            seen.add(name)
        return node


for _kind in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda _, node: node.value)


def as_text(data: Any, change: Callable[[str], str] = str) -> Any:
    if isinstance(data, dict):
        return {str(key): as_text(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [as_text(item, change) for item in data]
    if isinstance(data, bool):
        return str(data).lower()
    return None if data is None else change(str(data))


def interpolate(text: str, variables: Mapping[str, str]) -> str:
    def replace(match: re.Match[str]) -> str:
        dollar, bare, braced, colon, operator, word = match.groups()
        if dollar:
            return "$"
        name = bare or braced
        if name is None:
            raise ValueError(f"cannot read the variable in {text!r}")
        value = variables.get(name)
        is_set = bool(value) if colon else value is not None
        if operator == "+":
            return interpolate(word, variables) if is_set else ""
        if operator == "?" and not is_set:
            raise ValueError(f"{name} is not set: {word}")
        return interpolate(word, variables) if operator == "-" and not is_set else value or ""

    return _VARIABLE.sub(replace, text)


def read(path: Path, metadata: Mapping[str, object]) -> Any:
    """As under Inspect's Docker provider, `SAMPLE_METADATA_KEY` is a sample's metadata."""
    named = {f"SAMPLE_METADATA_{k.replace(' ', '_').upper()}": str(v) for k, v in metadata.items()}
    try:
        beside = dotenv_values(path.with_name(".env"), encoding="utf-8-sig")
        variables = {**{name: it or "" for name, it in beside.items()}, **os.environ, **named}
        data = yaml.load(path.read_bytes(), _Loader)
        return as_text(data, lambda text: interpolate(text, variables))
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise FumehoodError("bad-manifest", f"{path}: {error}", "Mend the Compose file.") from error
