"""The project of one run: a fitted configuration, with a state of the test's own."""

from collections.abc import Iterable
from threading import Event

from hclk8s.config.inputs import Inputs
from hclk8s.config.model import Configuration
from hclk8s.config.test_files import Run, TestFile
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Traversal
from hclk8s.hcl.values import Value
from hclk8s.operations.project import Project
from hclk8s.operations.runs.mocking import Mocks
from hclk8s.operations.testing.setting_up import RunMocks
from hclk8s.state.store import Store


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

    @property
    def _mocks(self) -> Mocks:
        return RunMocks(self.configuration, self._file, self._run, super()._mocks)

    def _note_walk(self, run: RunContext) -> None:
        if not run.is_offline:
            self.walk = run

    def _root_references(self) -> Iterable[Traversal]:
        return (each for each in assertion_references(self._run) if each.root not in ("var", "run", "output"))

    def workspaces_holding(self, uid: str) -> tuple[str, ...]:
        return ()


def assertion_references(run: Run) -> list[Traversal]:
    return [
        each for check in run.assertions for part in (check.condition, check.error_message) for each in references(part)
    ]
