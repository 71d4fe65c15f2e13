"""A folder of configuration with its state. The command line and the Python API both start here."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from hclk8s.base.redaction import Redactor
from hclk8s.base.structs import replace
from hclk8s.base.times import current_time
from hclk8s.config.addresses import ProviderAddress, parse_action_target, parse_provider_address, parse_target
from hclk8s.config.inputs import Inputs, collect_inputs
from hclk8s.config.library_errors import at_callers
from hclk8s.config.loader import load_configuration
from hclk8s.config.model import Configuration, Variable
from hclk8s.engine.gate.facts import Unchecked
from hclk8s.engine.graph.evaluation import Evaluation
from hclk8s.engine.graph.graph import Graph, build_graph
from hclk8s.engine.graph.nodes import Support, SupportOf
from hclk8s.engine.model.changes import DELETING, Applied, Plan
from hclk8s.engine.model.events import Listener, Notice
from hclk8s.engine.model.options import Mode, PlanOptions, Settings
from hclk8s.engine.model.redacting import scrubbed, scrubbed_event, scrubbed_logs, scrubbing
from hclk8s.engine.plan.plans import make_plan
from hclk8s.engine.provider import Providers
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.engine.validate import as_if_called, survey
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error, warning
from hclk8s.hcl.made_up import improvising
from hclk8s.hcl.syntax import Traversal
from hclk8s.hcl.values import Value, unmark
from hclk8s.operations.runs.functions import ProviderFunctions
from hclk8s.operations.runs.mocking import Mocks
from hclk8s.operations.runs.native import hosted_sources, is_replaced, offline_support, support_of
from hclk8s.operations.runs.other_workspaces import OtherWorkspaces
from hclk8s.operations.runs.routing import ProjectParts, Routing
from hclk8s.operations.states.interpreting import interpreted
from hclk8s.plugins.sources import ProviderSource
from hclk8s.providers.kubernetes.access.connections import Connections
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.model import State
from hclk8s.state.places.backend import file_backend
from hclk8s.state.places.choosing import open_store
from hclk8s.state.places.remote_workspace import remote_inputs
from hclk8s.state.places.settings import LOCAL, Access, declared_type, encryption_of, sealing_of
from hclk8s.state.places.workspaces import current_workspace, workspace_of
from hclk8s.state.store import Store

if TYPE_CHECKING:
    from hclk8s.operations.rehearsal.rehearsal import Rehearsal
    from hclk8s.operations.runs.requirements import Requirement
    from hclk8s.plugins.installed import InstalledPlugins

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _scrubbing(
    method: Callable[Concatenate[Project, _Arguments], _Result],
) -> Callable[Concatenate[Project, _Arguments], _Result]:
    """Pass the errors that a method raises through the project's redactor. In a rehearsal, let made-up values bend."""

    @wraps(method)
    def wrapper(project: Project, /, *arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        with scrubbing(project.redactor), project.improvising():
            return method(project, *arguments, **keywords)

    return wrapper


class Project:
    """Nothing is read until it is needed. Use it as a context manager, so that connections are closed."""

    _is_disposable = False

    def __init__(
        self,
        folder: Path,
        settings: Settings | None = None,
        *,
        variables: Sequence[tuple[str, str]] = (),
        ask: Callable[[Variable], str] | None = None,
        listener: Listener = lambda _: None,
        saved: Plan | None = None,
        redactor: Redactor | None = None,
    ) -> None:
        """`variables` are ("var", "name=value") and ("var-file", path) in order. A `saved` plan brings its own."""
        #: Every diagnostic, event and line of a log passes it on its way out.
        self.redactor = redactor or Redactor()
        self.folder, self.settings = folder, scrubbed_logs(settings or Settings(), self.redactor)
        self.redactor.learn_environment(self.settings.environ)
        self.listener: Listener = lambda event: listener(scrubbed_event(event, self.redactor))
        if self.settings.rehearsal_folder:
            from hclk8s.operations.rehearsal.confinement import confined

            self.settings = confined(self.settings, folder)
        self._variables, self._ask, self._saved = variables, ask, saved
        #: Setting this ends a run early: requests in flight finish, and state is saved.
        self.stop = threading.Event()
        self.connections = Connections(folder, self.settings, self.listener, self.redactor)
        self._is_locked = False
        #: The token of an earlier release's state that has been seen to be this folder's own.
        self._trusted = ""
        self._kept: dict[str, Any] = {}
        #: The last plan and its graph, which its apply need not build again.
        self._planned: tuple[Plan, Graph] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connections.close()
        for name in self.__dict__.keys() & {"store", "plugins"}:
            getattr(self, name).close()
        for each in self._kept.values():
            getattr(each, "close", lambda: None)()

    @cached_property
    def workspace(self) -> str:
        return self.settings.workspace or workspace_of(self.configuration, self._early_access)

    @cached_property
    def configuration(self) -> Configuration:
        snapshot = self._saved.snapshot if self._saved else None
        environ = self.settings.environ
        selected = self.settings.workspace or current_workspace(self.folder, environ)
        return load_configuration(self.folder, snapshot, options=self._variables, environ=environ, workspace=selected)

    @cached_property
    def inputs(self) -> Inputs:
        make_up = self.rehearsal.variable if self.rehearsal else None
        if self._saved is None:
            stored, environ = remote_inputs(self.configuration, self.workspace, self._early_access)
            return collect_inputs(self.configuration, self._variables, environ, self._ask, stored, make_up)
        # A saved plan has every variable but the ephemeral ones, which have to be given again.
        root, saved = self.configuration.root, self._saved.inputs
        lacking = replace(root, variables={name: each for name, each in root.variables.items() if name not in saved})
        configuration = replace(self.configuration, modules={(): lacking})
        given = [(flag, text) for flag, text in self._variables if flag != "var" or text.partition("=")[0] not in saved]
        # A passphrase has to be given again, to open the plan.
        repeated = {("var", f"{name}={unmark(value)[0]}") for name, value in saved.items()}
        if set(self._variables) - set(given) - repeated:
            raise error(
                "Variables cannot be set on a saved plan", "The plan holds their values. Plan again to change one."
            )
        if self.rehearsal:
            self.rehearsal.recognise(saved)
        if not lacking.variables:
            return Inputs(saved)
        return Inputs(
            saved | collect_inputs(configuration, given, self.settings.environ, self._ask, None, make_up).values
        )

    @property
    def access(self) -> Access:
        """How to reach this folder's state."""
        settings = self.settings
        return Access(
            environ=settings.environ,
            kubeconfig=settings.kubeconfig,
            context=settings.contexts.get(""),
            log=settings.log,
            redactor=self.redactor,
            notify=lambda text: self.listener(Notice(text)),
            variables=_LazyInputs(self),
            state_folder=settings.rehearsal_folder,
            interpret=lambda state: interpreted(state, self.configuration),
            kept=self._kept,
        )

    @property
    def _early_access(self) -> Access:
        """As `access`, for what is needed before the inputs are collected."""
        access = self.access
        del access["variables"], access["kept"]
        access["options"] = self._variables
        return access

    @cached_property
    def store(self) -> Store:
        path, declared = self.settings.state_path, declared_type(self.configuration)
        if path and declared != LOCAL:
            self.listener(Notice(f'The state is {path}, as -state says. The backend "{declared}" is not used.'))
        return open_store(self.configuration, workspace=self.workspace, state_path=path, **self.access)

    def store_in(self, path: Path) -> Store:
        """The store of another state file, which is sealed as this folder's state is."""
        if self.settings.rehearsal_folder:
            raise error("A rehearsal changes no real state", f"{path} cannot be written with --sandbox.")
        backend = file_backend(
            self.folder, self.folder / path, self.access, sealing_of(self.configuration, self.access)
        )
        return self.store if self.store.place.is_at(self.folder / path) else backend.store(self.workspace)

    def remote_outputs(
        self, backend_type: str, config: Mapping[str, Any], workspace: str, names: Sequence[str]
    ) -> dict[str, Value]:
        from hclk8s.state.places.outputs import remote_outputs

        sealing = encryption_of(self.configuration, self.access).of_remote_state(names)
        return remote_outputs(backend_type, config, workspace, self.folder, self.access, sealing)

    def plan_sealing(self) -> Sealing:
        return UNSEALED if self.settings.rehearsal_folder else encryption_of(self.configuration, self.access).of_plan()

    @cached_property
    def plugins(self) -> InstalledPlugins:
        from hclk8s.operations.runs.requirements import Requirement
        from hclk8s.plugins.installed import InstalledPlugins
        from hclk8s.plugins.process import Launch

        launch = Launch(self.folder, self.settings.environ, self.stop, self.settings.plugin_log)
        return InstalledPlugins(launch, lambda source: self._requirements.get(source, Requirement()).version)

    @cached_property
    def rehearsal(self) -> Rehearsal | None:
        """What has been mocked so far, under `--sandbox`."""
        if not self.settings.rehearsal_folder:
            return None
        from hclk8s.operations.rehearsal.rehearsal import Rehearsal

        return Rehearsal(self.configuration, self.settings.environ)

    def improvising(self) -> AbstractContextManager[None]:
        """Whatever evaluates the configuration does so inside this."""
        return improvising(self.rehearsal.improviser if self.rehearsal else None)

    @property
    def _mocks(self) -> Mocks:
        return self.rehearsal or Mocks()

    def _note_walk(self, run: RunContext) -> None:
        if self.rehearsal and not run.is_offline:
            self.rehearsal.last_walk = run

    def _root_references(self) -> Iterable[Traversal]:
        """What will be evaluated in the root module's scope after a walk."""
        return ()

    @cached_property
    def _requirements(self) -> Mapping[ProviderSource, Requirement]:
        from hclk8s.operations.runs.requirements import required_plugins

        return required_plugins(self.configuration, (), self.plugins.resolved)

    @contextmanager
    def locked(self, operation: str) -> Iterator[None]:
        """Keep other runs out. It may be nested, to hold the lock from a plan through to its apply."""
        if self._is_locked:
            yield
            return
        settings = self.settings
        with (
            scrubbing(self.redactor),
            self.store.lock(operation, settings.lock_timeout, exclusive=settings.lock, stop=self.stop),
        ):
            self._is_locked = True
            try:
                yield
            finally:
                self._is_locked = False

    @_scrubbing
    def state(self) -> State:
        """The state, for a run that builds on it. Raises if there is reason to think that it is not the true one."""
        state, merge = self.store.read_with_merge()
        self.store.refuse_errored(state)
        self.store.refuse_going_back(state)
        if merge and merge.doubt and self._trusted != state.token:
            changes = self._plan(state, PlanOptions()).changes
            losing = (each for each in changes if each.action in DELETING and not (each.record and each.record.deposed))
            merge.refuse_losses(str(each.address) for each in losing)
            self._trusted = state.token
        return state

    def graph(self, support: SupportOf = offline_support) -> Graph:
        """The whole configuration. By default, the blocks that plugins run are not evaluated."""
        return self._built(support, None)

    def _built(
        self,
        support: SupportOf,
        in_state: Collection[ProviderAddress] | None,
        configuration: Configuration | None = None,
    ) -> Graph:
        graph = build_graph(
            configuration or self.configuration,
            support,
            partial(is_replaced, self.settings),
            in_state,
            self._root_references(),
        )
        self._refuse_unused_contexts()
        return graph

    def selected_graph(self, state: State, options: PlanOptions, support: SupportOf = support_of) -> Graph:
        """What a run walks: only the providers that a block or a record uses, and only what the options select."""
        records = [each for each in (*state.records.values(), *state.intents.values()) if each.provider]
        graph = self._built(
            support, {parse_provider_address(name).block for name in {each.provider for each in records}}
        )
        if options.invoke:
            if options.targets or options.excludes or options.mode is not Mode.REFRESH_ONLY:
                raise error("Incompatible options", "-invoke cannot be combined with -target, -exclude or -destroy.")
            return graph.select([parse_action_target(options.invoke)], ())
        if not (options.targets or options.excludes):
            return graph
        if options.targets and options.excludes:
            raise error("Incompatible options", "-target and -exclude cannot be combined.")
        targets, excludes = [[parse_target(text) for text in each] for each in (options.targets, options.excludes)]
        is_destroy = options.mode is Mode.DESTROY
        reached = [
            each
            for each in records
            if is_destroy or not targets or any(target.contains(each.address) for target in targets)
        ]
        return graph.select(targets, excludes, {parse_provider_address(each.provider).block for each in reached})

    def _refuse_unused_contexts(self) -> None:
        """A misspelt alias would leave its provider on the cluster that the flag was meant to avoid."""
        aliases = {name.alias for module in self.configuration.modules.values() for name in module.providers}
        repeated = {
            each.name.alias
            for module in self.configuration.modules.values()
            for each in module.providers.values()
            if each.for_each
        }
        for alias in self.settings.contexts.keys() & repeated:
            detail = f"That provider has for_each, so name each instance: --context '{alias}[\"KEY\"]=CONTEXT'."
            raise error(f'--context needs a key for "{alias}"', detail)
        for alias in self.settings.contexts.keys() - aliases - {""}:
            if alias.partition("[")[0] in repeated:
                continue
            if not any(name.endswith("." + alias) for name in self.store.peek().clusters):
                raise error(
                    "Unknown provider alias", f'--context names "{alias}", which no provider block has as its alias.'
                )

    def providers(
        self,
        graph: Graph,
        phase: Phase,
        *,
        inputs: dict[str, Value] | None = None,
        time: str = "",
        state: State | None = None,
        options: PlanOptions | None = None,
    ) -> Providers:
        """The providers for one walk over the graph, with that walk's context as their `run`."""
        run = RunContext(
            self.configuration,
            graph,
            self.inputs.values if inputs is None else inputs,
            self.workspace,
            self.settings,
            time or current_time(),
            ProviderFunctions(self.configuration, lambda source: self.plugins.find(source)),
            phase,
            options or PlanOptions(),
            state or State(),
            self.listener,
            self.stop,
            is_disposable=self._is_disposable,
            pretences=self.rehearsal.pretences if self.rehearsal else None,
            evaluation_type=self.rehearsal.evaluation if self.rehearsal else Evaluation,
            redactor=self.redactor,
        )
        return Routing(
            run,
            ProjectParts(
                self.connections,
                lambda: self.plugins,
                self.workspaces_holding,
                self.remote_outputs,
                self._mocks,
                self._note_walk,
            ),
        )

    def validate(self) -> list[Diagnostic]:
        """Every error and warning that can be found with no cluster, no state and no variables."""
        try:
            every_block = self._built(lambda *_: Support.NATIVE, (), as_if_called(self.configuration))
            found = asyncio.run(survey(self.providers(every_block, Phase.VALIDATE, inputs={}))).diagnostics
            return scrubbed(at_callers(found, self.configuration), self.redactor)
        except DiagnosticError as failure:
            return scrubbed(failure.diagnostics, self.redactor)

    @_scrubbing
    def plan(self, options: PlanOptions | None = None) -> Plan:
        """Writes nothing and takes no lock."""
        options = options or PlanOptions()
        if not any(self.configuration.files.values()) and options.mode is not Mode.DESTROY:
            raise error(
                "No configuration files", f'{self.folder} has no .tf file. To delete everything, use "hclk8s destroy".'
            )
        if self.rehearsal and not self._is_disposable:
            self.rehearsal.check()
        self._start_plugins(options)
        return self._plan(self.state(), options)

    def _start_plugins(self, options: PlanOptions) -> None:
        """Let those that a whole plan is bound to need start while the state is read. The aws plugin takes 0.3 s."""
        is_whole = options.mode is Mode.NORMAL and not (options.targets or options.excludes)
        if is_whole and type(self._mocks) is Mocks and (sources := hosted_sources(self.configuration)):
            self.plugins.start_spares(sources)

    def _plan(self, state: State, options: PlanOptions) -> Plan:
        graph = self.selected_graph(state, options)
        try:
            plan = asyncio.run(make_plan(self.providers(graph, Phase.PLAN, state=state, options=options)))
        except DiagnosticError as failure:
            raise DiagnosticError(*self._explained(failure.diagnostics, graph)) from None
        warnings = [*self.inputs.warnings, *at_callers(plan.warnings, self.configuration)]
        if options.mode is Mode.DESTROY and not state.exists:
            detail = (
                f"There is none in {self.store.description}, so hclk8s knows of no object to destroy. "
                "Check the folder, the workspace and the backend."
            )
            warnings.append(warning("No state was found", detail))
        plan = replace(plan, warnings=scrubbed(warnings, self.redactor))
        self._planned = plan, graph
        return plan

    def workspaces_holding(self, uid: str) -> tuple[str, ...] | Unchecked:
        """The other workspaces whose states have the object with this UID. A state that `-state` names has none."""
        return () if self.settings.state_path else self._other_workspaces.holding(uid)

    @cached_property
    def _other_workspaces(self) -> OtherWorkspaces:
        return OtherWorkspaces.read(self.configuration, self.workspace, self.access)

    @_scrubbing
    def apply(self, plan: Plan, *, wait: bool = True, rollback_on_failure: bool = False) -> Applied:
        """Raises if nothing could be begun, as when the plan is stale. Later failures are in the result."""
        from hclk8s.engine.apply.applies import apply_plan

        if plan.is_rehearsal != (self.settings.rehearsal_folder is not None):
            made, used = ("with", "without") if plan.is_rehearsal else ("without", "with")
            raise error("The plan is for another cluster", f"It was made {made} --sandbox, and cannot apply {used}.")
        if plan.workspace != self.workspace:
            raise error(
                "The plan is another workspace's", f'It is for "{plan.workspace}", and this is "{self.workspace}".'
            )
        last = self._planned
        graph = last[1] if last and last[0] is plan else self.selected_graph(plan.state, plan.options)
        providers = self.providers(graph, Phase.APPLY, inputs=self.inputs.values | plan.inputs, time=plan.time)
        with self.locked("apply"):
            self.store.refuse_errored(self.store.read())
            self.store.remove_errored()
            applying = apply_plan(providers, plan, self.store, wait=wait, rollback_on_failure=rollback_on_failure)
            applied = asyncio.run(applying)
        errors = scrubbed(self._explained(applied.errors, graph), self.redactor)
        return replace(applied, errors=errors, warnings=scrubbed(applied.warnings, self.redactor))

    def _explained(self, problems: Sequence[Diagnostic], graph: Graph) -> list[Diagnostic]:
        return at_callers(self.rehearsal.explained(problems, graph) if self.rehearsal else problems, self.configuration)

    @_scrubbing
    def save_plan(self, plan: Plan, path: Path) -> None:
        from hclk8s.operations.runs.plan_file import save_plan

        save_plan(replace(plan.described(), snapshot=self.configuration.snapshot()), path, self.plan_sealing())


class _LazyInputs(Mapping[str, Value]):
    """Reading state must not ask for variables, unless the backend block refers to one."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def __getitem__(self, name: str) -> Value:
        return self._project.inputs.values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._project.configuration.root.variables)

    def __len__(self) -> int:
        return len(self._project.configuration.root.variables)
