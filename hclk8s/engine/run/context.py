"""What one walk over a configuration knows."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from functools import cached_property

from msgspec import field

from hclk8s.base.redaction import Redactor
from hclk8s.base.structs import Opaque
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.model import Configuration
from hclk8s.engine.graph.evaluation import Evaluation
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.model.events import Listener
from hclk8s.engine.model.options import PlanOptions, Settings
from hclk8s.engine.model.pretences import Pretence
from hclk8s.engine.run.journal import Journal
from hclk8s.engine.run.prior import PriorState
from hclk8s.engine.run.walk import SharedError
from hclk8s.engine.run.workers import Workers
from hclk8s.hcl.calls import Function
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.values import Value
from hclk8s.state.model import State
from hclk8s.state.store import Store


class Phase(Enum):
    VALIDATE = auto()  # Variables are unknown, and nothing may be contacted.
    RENDER = auto()  # Variables are known, and nothing may be contacted.
    PLAN = auto()
    APPLY = auto()


class RunContext(Opaque, dict=True, weakref=True):
    """`replace` gives the context for another walk, with its own evaluation, workers and warnings."""

    configuration: Configuration
    graph: Graph
    inputs: dict[str, Value]
    workspace: str
    settings: Settings
    #: What `plantimestamp()` gives.
    time: str
    #: The functions that providers add to the language.
    functions: Mapping[str, Function] = field(default_factory=dict)
    phase: Phase = Phase.PLAN
    options: PlanOptions = field(default_factory=PlanOptions)
    #: At plan, this is a copy in which providers may note what apply must remember. At apply, the journal changes it.
    state: State = field(default_factory=State)
    listener: Listener = lambda _: None
    stop: threading.Event = field(default_factory=threading.Event)
    #: Only an apply has one, and holds its lock.
    store: Store | None = None
    #: A test has made all that the state holds, so the gate need not protect its data.
    is_disposable: bool = False
    #: Whoever meets a secret teaches it. The project applies it to all that is reported.
    redactor: Redactor = field(default_factory=Redactor)
    #: What a rehearsal has pretended, in all of the project's walks. Any other run has None, and pretends nothing.
    pretences: set[Pretence] | None = None
    #: A rehearsal has its own, which lets no made-up value fail a condition.
    evaluation_type: Callable[..., Evaluation] = Evaluation

    @cached_property
    def warnings(self) -> list[Diagnostic]:
        return []

    @cached_property
    def acting(self) -> set[str]:
        """The addresses of the blocks for which this walk has planned some action so far."""
        return set()

    @cached_property
    def failed(self) -> list[InstanceAddress]:
        """The instances of which a step of this apply has failed so far."""
        return []

    @property
    def is_offline(self) -> bool:
        return self.phase in (Phase.VALIDATE, Phase.RENDER)

    @cached_property
    def evaluation(self) -> Evaluation:
        return self.new_evaluation()

    def new_evaluation(self) -> Evaluation:
        applying, validating = self.phase is Phase.APPLY, self.phase is Phase.VALIDATE
        folder = self.configuration.folder
        functions = standard_functions(folder, applying=applying, plan_time=self.time, extra=self.functions)
        return self.evaluation_type(
            self.configuration,
            self.graph,
            self.inputs,
            functions,
            self.workspace,
            validating,
            applying=applying,
            redactor=self.redactor,
        )

    @cached_property
    def workers(self) -> Workers:
        return Workers(self.settings.parallelism, self.stop)

    @cached_property
    def prior(self) -> PriorState:
        return PriorState.of(self.state, self.configuration, self.warnings.append)

    @cached_property
    def journal(self) -> Journal:
        assert self.store
        return Journal(self.store, self.state, self.stop, self.configuration.skips_destroy)


@contextmanager
def blaming(node: ResourceNode, address: InstanceAddress) -> Iterator[None]:
    """Attach the instance's address to the errors raised inside, unless they are shared."""
    try:
        yield
    except SharedError:
        raise
    except DiagnosticError as failure:
        raise failure.at(node.resource.span, str(address)) from None
