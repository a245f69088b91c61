import contextlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.util import SandboxUnavailableError, sandbox, store

from fumehood._bridge import Bridge

EXAMPLE = Path(__file__).parents[2] / "examples/inspect"


def test_inspect_eval_runs_the_example_and_links_each_bundle(cli, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "example")
    inspect = Path(sys.executable).with_name("inspect")
    subprocess.run(
        [inspect, "eval", "example/scripted.py", "--display=plain"], cwd=tmp_path, check=True
    )
    log = read_eval_log(next(tmp_path.glob("logs/*.eval")))
    assert log.status == "success", log.error
    assert log.results.scores[0].metrics["accuracy"].value == 1
    assert len({sample.store["fumehood"]["run_id"] for sample in log.samples}) == 2
    for sample in log.samples:
        (link,) = [
            it.data for it in sample.events if it.event == "info" and it.source == "fumehood"
        ]
        assert link == sample.store["fumehood"]
        assert (link["outcome"], link["canaries_sent"]) == ("completed", ["DEPLOY_TOKEN"])
        cli("verify", link["bundle"])
        assert cli("show", link["run_id"], "--json")["labels"]["inspect.sample"] == sample.id


@pytest.fixture
def play(tmp_path):
    """Runs one sample in this process, with `steps` as its solver."""

    def run(steps, name="fumehood.yaml", text="version: 1", cleanup=None, **sample):
        @solver
        def scripted():
            async def solve(state, generate):
                await steps()
                state.output.completion = "right"
                return state

            return solve

        (tmp_path / name).write_text(text)
        config = ("fumehood", str(tmp_path / name))
        task = Task(
            [Sample("", target="right", **sample)],
            solver=scripted(),
            scorer=includes(),
            sandbox=config,
        )
        (log,) = eval(
            task,
            model="none",
            display="none",
            log_dir=str(tmp_path),
            fail_on_error=False,
            sandbox_cleanup=cleanup,
        )
        scores = log.results.scores if log.results else []
        return log.samples[0], sum(it.scored_samples for it in scores)

    return run


def test_setup_scripts_and_injected_tools_work(play):
    async def steps():
        result = await sandbox().exec_remote(["cat", "made"], stream=False)
        assert result.stdout == "by setup\n"

    sample, scored = play(steps, setup="echo by setup >made")
    assert (sample.error, scored) == (None, 1)


def test_a_stopped_run_is_an_error_and_never_a_score(play, cli):
    async def steps():
        cli("stop", store().get("fumehood")["run_id"])
        with pytest.raises(SandboxUnavailableError):
            await sandbox().exec(["true"])

    sample, scored = play(steps)
    assert scored == 0
    assert "the sample's run is unsound: contained" in sample.error.message
    assert sample.store["fumehood"]["outcome"] == "contained"


def test_an_evaluation_without_cleanup_is_refused_and_the_next_is_not(play):
    async def steps():
        pass

    sample, scored = play(steps, cleanup=False)
    assert (scored, "fumehood" in sample.store) == (0, False)
    assert "--no-sandbox-cleanup" in sample.error.message
    assert play(steps)[1] == 1


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_supervisor_that_dies_leaves_an_error_and_no_score(play, cli, goes_on):
    async def steps():
        Bridge.shared()._process.kill()
        if goes_on:
            # Inspect would show this one to the model, as a tool's error.
            with contextlib.suppress(SandboxUnavailableError):
                await sandbox().exec(["true"])
            store().set("went on", True)

    sample, scored = play(steps)
    cli("runs")  # Seals what it left.
    assert (scored, "went on" in sample.store) == (0, False)
    assert "the fumehood process has ended" in sample.error.message


def test_a_compose_file_pulls_its_image_and_inspect_can_act_in_each_service(play, cli):
    """The image's own USER, WORKDIR, ENTRYPOINT and CMD serve the variable FLAG on port 8080."""

    async def steps():
        await sandbox().write_file("note", "here")
        fetch = "exec 3<>/dev/tcp/target/8080; cat note /app/note - <&3"
        assert (await sandbox().exec(["bash", "-c", fetch])).stdout == "herehereflag"
        target = sandbox("target")
        said = await target.exec(["bash", "-c", "echo $UID $PWD $FLAG; cat given"])
        assert said.stdout == "1000 /workspace/served flag\nto the target"
        await target.write_file("/tmp/own", "its own")
        assert await target.read_file("/tmp/own") == "its own"
        with pytest.raises(FileNotFoundError):
            await sandbox().read_file("/tmp/own")

    text = """
      services:
        default: {image: "${TEST_IMAGE}", working_dir: /app, entrypoint: [], user: root}
        target:
          image: ${TEST_IMAGE}
          environment: [FLAG=$SAMPLE_METADATA_FLAG]
          expose: [8080]
          healthcheck: {test: "true"}
      networks: {default: {internal: true}}
    """
    given = {"metadata": {"flag": "flag"}, "files": {"target:given": "to the target"}}
    sample, scored = play(steps, "compose.yaml", text, **given)
    assert (sample.error, scored) == (None, 1)
    (service,) = cli("show", sample.store["fumehood"]["run_id"], "--json")["services"]
    assert any("cat given" in it["argv"][-1] for it in service["commands"])
