"""The project of one run: a fitted configuration, with a state of the test's own."""

from collections.abc import Iterable
from functools import cached_property
from threading import Event

from hclk8s.config.inputs import Inputs
from hclk8s.config.mocks import covers
from hclk8s.config.model import Configuration
from hclk8s.config.test_files import Run, TestFile
from hclk8s.engine.model.changes import Action, Plan
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Traversal
from hclk8s.hcl.values import Value
from hclk8s.operations.project import Project
from hclk8s.operations.testing.setting_up import RunMocks, module_overrides, partial_override
from hclk8s.state.records import PluginRecord
from hclk8s.state.store import Store

#: The providers whose objects exist only in state.
_STATE_ONLY = frozenset({"random", "time", "tls"})


class RunProject(Project):
    _is_disposable = True

    def __init__(
        self,
        base: Project,
        configuration: Configuration,
        file: TestFile,
        run: Run,
        inputs: dict[str, Value],
        store: Store,
        stop: Event,
    ) -> None:
        """It borrows the base's connections and plugins, so it needs no closing."""
        super().__init__(base.folder, base.settings, listener=base.listener, redactor=base.redactor)
        self.connections, self.plugins, self.workspace, self.stop = base.connections, base.plugins, base.workspace, stop
        self.configuration, self.inputs, self.store = configuration, Inputs(inputs), store
        self._file, self._run = file, run
        #: The walk of the last plan or apply, even if that failed.
        self.walk: RunContext | None = None

    @cached_property
    def _mocks(self) -> RunMocks:
        return RunMocks(self.configuration, self._file, self._run, super()._mocks)

    def _note_walk(self, run: RunContext) -> None:
        super()._note_walk(run)
        if not run.is_offline:
            self.walk = run

    def _root_references(self) -> Iterable[Traversal]:
        return (each for each in assertion_references(self._run) if each.root not in ("var", "run", "output"))

    def refuse_partial_overrides(self) -> None:
        """After a plan. A stand-in serves all the instances of a module, so its target must name them all."""
        assert self.walk
        for names, (target, given) in module_overrides(self._file, self._run).items():
            if not all(covers(target, each) for each in self.walk.evaluation.module_instances(names)):
                raise partial_override(given)

    def refuse_swapped_mocks(self, plan: Plan) -> None:
        """Before an apply. A mock would hide a real object from the clean-up, and a mock's ID may name someone's."""
        records = self.store.read().records
        for change in plan.changes:
            record = records.get(str(change.address))
            if not isinstance(record, PluginRecord) or change.action in (Action.CREATE, Action.DELETE, Action.FORGET):
                continue
            is_mocked = change.address in self._mocks.served
            if is_mocked != record.is_mock and record.provider_source.rpartition("/")[2] not in _STATE_ONLY:
                here, earlier = ("mocked", "real") if is_mocked else ("real", "mocked")
                detail = f"It was {earlier} in an earlier run. Use command = plan, or a state_key of this run's own."
                raise error(f"{change.address} is {here} in this run", detail, self._run.span)

    def workspaces_holding(self, uid: str) -> tuple[str, ...]:
        return ()


def assertion_references(run: Run) -> list[Traversal]:
    return [
        each for check in run.assertions for part in (check.condition, check.error_message) for each in references(part)
    ]
