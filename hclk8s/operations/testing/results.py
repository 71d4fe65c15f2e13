"""What a test run reports."""

from enum import StrEnum

from msgspec import Struct, field

from hclk8s.config.model import Configuration
from hclk8s.engine.model.changes import Plan
from hclk8s.hcl.diagnostics import Diagnostic, Span
from hclk8s.hcl.values import Value
from hclk8s.state.model import State


class Verdict(StrEnum):
    """From the best to the worst."""

    SKIP = "skip"
    PASS = "pass"
    #: An assertion is false. The file goes on.
    FAIL = "fail"
    #: Anything else went wrong. The file's later runs are skipped.
    ERROR = "error"


class RunResult(Struct):
    name: str
    verdict: Verdict
    diagnostics: list[Diagnostic] = field(default_factory=list)
    #: By the span of a false assertion's condition, the references in it with their values.
    values: dict[Span, dict[str, Value]] = field(default_factory=dict)
    started: str = ""
    seconds: float = 0
    #: For `-verbose`: the plan with its configuration, or after an apply the state.
    plan: tuple[Plan, Configuration] | None = None
    state: State | None = None


class FileResult(Struct):
    path: str
    runs: list[RunResult] = field(default_factory=list)
    #: What went wrong in cleaning up, and the instances that it left.
    diagnostics: list[Diagnostic] = field(default_factory=list)
    left: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        verdicts = [each.verdict for each in self.runs] or [Verdict.PASS]
        return Verdict.ERROR if self.left else max(verdicts, key=list(Verdict).index)
