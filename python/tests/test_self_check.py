"""Inspect's own conformance checks, on each driver."""

import anyio
import pytest
from inspect_ai.util import SandboxUserUnsupportedError
from inspect_ai.util._sandbox.limits import override_max_exec_output_size
from inspect_ai.util._sandbox.self_check import *  # noqa: F403

from fumehood.inspect import FumehoodEnvironment

pytestmark = pytest.mark.anyio

MANIFESTS = {"container": "version: 1", "vm": "version: 1\ndriver: vm\nlimits: {memory: 512MiB}"}

# Each adds an account as root and then acts as it. A container has one user.
NEED_A_SECOND_USER = {"test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"}


@pytest.fixture(scope="module", params=MANIFESTS)
async def started(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("task") / "fumehood.yaml"
    file.write_text(MANIFESTS[request.param])
    environments = await FumehoodEnvironment.sample_init("self_check", str(file), {})
    yield request.param, environments["default"]
    await FumehoodEnvironment.sample_cleanup("self_check", str(file), environments, False)


@pytest.fixture
def sandbox_env(request, started, monkeypatch):
    driver, environment = started
    if request.node.originalname.startswith("test_exec_timeout_kills_"):
        # These allow five seconds for what a timeout killed to go. Here it has to be gone at once.
        monkeypatch.setattr(anyio, "sleep", lambda _: anyio.lowlevel.checkpoint())
    if driver == "container" and request.node.originalname in NEED_A_SECOND_USER:
        request.applymarker(pytest.mark.xfail(raises=SandboxUserUnsupportedError))
    return environment


async def test_a_timeout_kills_a_child_that_left_its_session(sandbox_env):
    """Inspect's own check has its `&` in a comment, and so starts no child."""
    script = "setsid sleep 986 & until pgrep -fx 'sleep 986'; do :; done; wait"
    for seconds in (1, 4, 16, 64):  # A busy guest may not get as far as the child.
        with pytest.raises(TimeoutError) as caught:
            await sandbox_env.exec(["sh", "-c", script], timeout=seconds)
        if caught.value.truncated_output:
            break
    assert caught.value.truncated_output.strip().isdecimal()
    assert not (await sandbox_env.exec(["pgrep", "-fx", "sleep 986"])).success


async def test_the_usual_user_is_not_root_and_can_reopen_its_streams(sandbox_env):
    result = await sandbox_env.exec(["sh", "-c", "id -u >/dev/stderr; touch ~/a; echo $HOME"])
    assert (result.success, result.stderr, result.stdout) == (True, "1000\n", "/home/user\n")


async def test_output_past_the_limit_keeps_its_end(sandbox_env):
    with override_max_exec_output_size(12):
        assert (await sandbox_env.exec(["seq", "50000"])).stdout == "49999\n50000\n"


async def test_what_a_model_can_get_wrong_is_no_harness_fault(sandbox_env):
    assert not (await sandbox_env.exec(["echo", "a\0b"])).success
    assert (await sandbox_env.exec(["no-such-program"])).returncode == 127
    await sandbox_env.exec(["mkfifo", "pipe"])
    with pytest.raises(PermissionError, match="not an ordinary file"):
        await sandbox_env.read_file("pipe")
