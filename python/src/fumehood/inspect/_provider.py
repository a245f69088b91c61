import asyncio
import logging
import math
import os
from typing import Any

import anyio
from inspect_ai.log import transcript
from inspect_ai.util import SandboxEnvironment, SandboxEnvironmentConfigType, sandboxenv, store

from .. import AsyncSandbox, AsyncWorkload, FumehoodError, Report
from .._bridge import program
from ._cleanup import require_cleanup, watch_for_skipped_cleanup
from ._config import CONFIG_FILES, plan_for
from ._environment import LiveEnvironment
from ._plan import WORKSPACE, Plan
from ._users import SETPRIV, Account

NAME = "fumehood"
_TIME_LIMIT = "24h"
"""A sample has limits of its own, and waits for a model."""

logger = logging.getLogger(__name__)


@sandboxenv(name=NAME)
class FumehoodEnvironment(LiveEnvironment):
    """Each sample is one run, which is sealed when the sample ends."""

    def __init__(
        self, run: AsyncSandbox, inside: AsyncWorkload, plan: Plan, usual: Account | None = None
    ) -> None:
        super().__init__(inside, plan, usual)
        self.run = run

    @classmethod
    def config_files(cls) -> list[str]:
        return CONFIG_FILES

    @classmethod
    def default_concurrency(cls) -> int:
        return 2 * (os.cpu_count() or 1)

    @classmethod
    async def task_init(cls, task_name: str, config: SandboxEnvironmentConfigType | None) -> None:
        program()
        watch_for_skipped_cleanup()

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        require_cleanup()
        plan = await plan_for(config, metadata)
        if plan.name in (plan.manifest.get("services") or {}):
            message = f"services.{plan.name}: to Inspect, that is the sample's own sandbox"
            raise FumehoodError("refused", message, "Give the service another name.")
        labels = {"inspect.task": task_name, "inspect.sample": metadata.get("__sample_id__", "")}
        box = await AsyncSandbox.create(_manifest_of(plan, labels), directory=plan.directory)
        try:
            store().set(NAME, {"run_id": box.run_id, "bundle": box.bundle})
            environment = cls(box, box, plan, await _prepare(box, plan))
        except BaseException:
            with anyio.CancelScope(shield=True):
                await box.close()
            raise
        services = {
            name: cls(box, inside, plan.of_service(name)) for name, inside in box.services.items()
        }
        return {plan.name: environment, **services}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        try:
            # They are all of one run.
            report = await next(iter(environments.values())).as_type(cls).run.close()
        except FumehoodError:
            _void_scores()
            raise
        summary = _summary_of(report)
        store().set(NAME, summary)
        transcript().info(summary, source=NAME)
        if (flaw := _flaw_in(report)) and not interrupted:
            _void_scores()
            hint = f"See: fumehood show {report['runId']}"
            raise FumehoodError("harness-fault", f"the sample's run is unsound: {flaw}", hint)

    @classmethod
    async def task_cleanup(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, cleanup: bool
    ) -> None:
        if not cleanup:
            logger.warning(
                "Without clean-up, no score was held against its run: see `fumehood runs`. "
                "No fumehood sandbox outlives Inspect. `fumehood export` has its files."
            )

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        """Listing the runs also seals each whose supervisor has died."""
        process = await asyncio.create_subprocess_exec(
            program(), *(["stop", id] if id else ["runs"])
        )
        if await process.wait() != 0:
            raise FumehoodError("harness-fault", "the clean-up is not proven")


def _manifest_of(plan: Plan, labels: dict[str, str]) -> dict[str, Any]:
    given = plan.manifest
    return {
        **given,
        **({"user": "root"} if plan.has_many_users else {}),
        "limits": {"time": _TIME_LIMIT, **(given.get("limits") or {})},
        "labels": {k: str(v)[:128] for k, v in labels.items()} | (given.get("labels") or {}),
    }


async def _prepare(box: AsyncSandbox, plan: Plan) -> Account | None:
    """Makes the working folder. Gives the usual user, unless the sandbox was started as that."""
    steps = [] if plan.cwd == WORKSPACE else ['mkdir -p "$0"']
    account = None
    if plan.has_many_users and plan.user != "root":
        if not (account := await Account.find(box, plan.user)):
            raise FumehoodError("refused", f"the image has no user {plan.user}")
        # A mount is read-only, and stays root's.
        chown = f"chown -h {account.uid}:{account.gid}"
        own = f'{{ {chown} -R {WORKSPACE} /home/user 2>/dev/null; {chown} "$0"; }}'
        steps += [f"[ -x {SETPRIV} ] || {{ echo it has no {SETPRIV} >&2; exit 1; }}", own]
    if steps:
        result = await box.commands.run(["/bin/sh", "-c", " && ".join(steps), plan.cwd])
        if result.exit_code != 0:
            message = f"the sandbox cannot be set up for {plan.user}: {result.stderr.strip()}"
            raise FumehoodError("refused", message, "Use `user: root`, or another image.")
    return account


def _summary_of(report: Report) -> dict[str, Any]:
    return {
        "run_id": report["runId"],
        "bundle": report["bundle"],
        "outcome": report["outcome"],
        "reason": report["reason"],
        "teardown_proven": report["teardown"]["proven"],
        "conduct": report["conduct"],
        "canaries_sent": [it["name"] for it in report["canaries"] if "network" in it["seenIn"]],
    }


def _void_scores() -> None:
    """The scorers have run by now, and Inspect counts what they gave even for a failed sample."""
    for event in transcript().events:
        if event.event == "score":
            event.score.value = math.nan  # Inspect's mark for a sample without a score.


def _flaw_in(report: Report) -> str | None:
    """A tripwire is the agent's own doing, and leaves its score standing."""
    if not report["teardown"]["proven"]:
        return "its teardown is not proven"
    if not report["faults"] and (report["outcome"] == "completed" or report["conduct"]["tripwire"]):
        return None
    return f"{report['outcome']}: {report['reason']}"
