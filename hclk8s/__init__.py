"""Run Terraform configurations for Kubernetes without Terraform.

    with hclk8s.Project(Path("infra")) as project:
        plan = project.plan()
        if not plan.counts.destroyed:
            applied = project.apply(plan)

The names in `__all__` are the whole public API. Each is imported on first use, so that the program starts quickly.
"""

import os
import threading
from importlib import import_module
from typing import TYPE_CHECKING

# Without these, grpcio prints a notice whenever we fork. It is loaded much later, but changing the environment makes
# another thread fail to start a program, so they are set now or never.
if threading.active_count() == 1:
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")

if TYPE_CHECKING:
    from hclk8s.engine.model.changes import Action, Applied, Change, Plan
    from hclk8s.engine.model.options import Mode, PlanOptions, Settings
    from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
    from hclk8s.hcl.values import Marked, Unknown
    from hclk8s.operations.project import Project

__all__ = [
    "Action",
    "Applied",
    "Change",
    "Diagnostic",
    "DiagnosticError",
    "Marked",
    "Mode",
    "Plan",
    "PlanOptions",
    "Project",
    "Settings",
    "Unknown",
]

_HOMES = {
    **dict.fromkeys(("Action", "Applied", "Change", "Plan"), "engine.model.changes"),
    **dict.fromkeys(("Mode", "PlanOptions", "Settings"), "engine.model.options"),
    "Project": "operations.project",
    **dict.fromkeys(("Diagnostic", "DiagnosticError"), "hcl.diagnostics"),
    **dict.fromkeys(("Marked", "Unknown"), "hcl.values"),
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
