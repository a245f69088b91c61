"""Without clean-up, Inspect never says that a sample has ended, so no score can be checked.

It tells a provider of that choice only when the logs are written. A hook hears of it in time.
"""

import functools
from contextvars import ContextVar

from inspect_ai.hooks import Hooks, TaskStart, hooks

from .. import FumehoodError

_is_skipped = ContextVar("fumehood_cleanup_is_skipped", default=False)
"""A task's samples inherit its context."""


@functools.cache
def watch_for_skipped_cleanup() -> None:
    """Not done on import, since Inspect would announce the hook in every evaluation."""

    @hooks(name="cleanup", description="Tells fumehood whether sandboxes are cleaned up")
    class Watch(Hooks):
        async def on_task_start(self, data: TaskStart) -> None:
            _is_skipped.set(data.spec.config.sandbox_cleanup is False)


def require_cleanup() -> None:
    if _is_skipped.get():
        raise FumehoodError(
            "refused",
            "--no-sandbox-cleanup: a run that was stopped could keep its score",
            "Leave it out. `fumehood export RUN DIR` has a sample's files afterwards.",
        )
