"""Inspect's conformance checks on its own local provider, to compare with. CI does not run it."""

import os

import pytest
from inspect_ai.util._sandbox.local import LocalSandboxEnvironment
from inspect_ai.util._sandbox.self_check import *  # noqa: F403

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.skipif(os.geteuid() == 0, reason="it would add accounts to this machine"),
]


@pytest.fixture
async def sandbox_env():
    environments = await LocalSandboxEnvironment.sample_init("self_check", None, {})
    yield environments["default"]
    await LocalSandboxEnvironment.sample_cleanup("self_check", None, environments, False)
