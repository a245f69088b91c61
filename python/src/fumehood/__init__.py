"""Run AI agents and untrusted code as hostile, and prove what they did."""

from ._calls import CommandOptions, CommandResult, DirectoryEntry, Manifest, Report
from ._errors import FumehoodError
from ._sandbox import Sandbox, Workload
from ._sandbox_async import AsyncSandbox, AsyncWorkload

__all__ = [
    "AsyncSandbox",
    "AsyncWorkload",
    "CommandOptions",
    "CommandResult",
    "DirectoryEntry",
    "FumehoodError",
    "Manifest",
    "Report",
    "Sandbox",
    "Workload",
]
