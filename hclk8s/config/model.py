"""Terraform's blocks as values. Resource and provider bodies stay undecoded, as their schemas come later."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, field

from hclk8s.base.structs import showing
from hclk8s.config.addresses import InstanceAddress, Mode, ResourceAddress, Target
from hclk8s.hcl.diagnostics import Diagnostic, Span
from hclk8s.hcl.syntax import Attribute, Block, Body, Expression, Traversal
from hclk8s.hcl.types import ANY, Type
from hclk8s.hcl.values import Value, ValuePath

#: How the names of configuration and variables files end. No plan or state is written under one.
INPUT_SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json", ".tfvars", ".tfvars.json")

# JSON data that holds every source file of a configuration.
Snapshot = dict[str, Any]


class ResourceName(NamedTuple):
    """What tells a resource from the others in its module."""

    mode: Mode
    type: str
    name: str


class ProviderName(NamedTuple):
    """A provider configuration as one module calls it."""

    name: str
    alias: str = ""

    def __str__(self) -> str:
        return f"{self.name}.{self.alias}" if self.alias else self.name


class Condition(Struct, frozen=True):
    """A validation, precondition, postcondition or assertion, as `kind` says."""

    kind: str
    condition: Expression
    error_message: Expression


class Variable(Struct, frozen=True):
    name: str
    span: Span
    type: Type
    # Whether text from a flag or the environment is an expression, and not the value itself.
    takes_expression: bool
    required: bool
    default: Value
    description: str
    sensitive: bool
    ephemeral: bool
    nullable: bool
    deprecated: str
    validations: tuple[Condition, ...]
    #: Whether it must, or must not, have its value before anything is planned. None leaves that to its uses.
    const: bool | None = None

    __repr__ = showing("name", "span", "type", "required", "sensitive", "ephemeral")


class OutputBlock(Struct, frozen=True):
    name: str
    span: Span
    value: Expression
    description: str
    sensitive: bool
    ephemeral: bool
    deprecated: str
    depends_on: tuple[Traversal, ...]
    preconditions: tuple[Condition, ...]
    type: Type = ANY


class ActionReference(NamedTuple):
    type: str
    name: str
    key: Expression | None
    span: Span


class ActionTrigger(NamedTuple):
    events: tuple[str, ...]
    actions: tuple[ActionReference, ...]
    condition: Expression | None
    continues_on_failure: bool


class Lifecycle(Struct, frozen=True):
    #: It is true too where `protection` has the last word.
    prevent_destroy: bool = False
    #: The expression of a `prevent_destroy` that is not a constant.
    protection: Expression | None = None
    #: `destroy = false`: an object that would be deleted only leaves the state.
    skip_destroy: bool = False
    create_before_destroy: bool = False
    ignore_changes: tuple[ValuePath, ...] = ()
    ignore_all: bool = False
    replace_triggered_by: tuple[Expression, ...] = ()
    enabled: Expression | None = None
    preconditions: tuple[Condition, ...] = ()
    postconditions: tuple[Condition, ...] = ()
    action_triggers: tuple[ActionTrigger, ...] = ()
    span: Span | None = None


class Resource(Struct, frozen=True):
    mode: Mode
    type: str
    name: str
    body: Body
    span: Span
    provider: ProviderName
    count: Expression | None = None
    for_each: Expression | None = None
    depends_on: tuple[Traversal, ...] = ()
    provisioners: tuple[Provisioner, ...] = ()
    lifecycle: Lifecycle = Lifecycle()
    # The check block that holds this data source. Failing to read such a one is only a warning.
    check: str = ""
    provider_key: Expression | None = None

    @property
    def enabled(self) -> Expression | None:
        return self.lifecycle.enabled


class ModuleCall(Struct, frozen=True):
    name: str
    span: Span
    source: Expression
    version: Expression | None
    arguments: Mapping[str, Attribute]
    count: Expression | None
    for_each: Expression | None
    enabled: Expression | None
    depends_on: tuple[Traversal, ...]
    # The child's name for a provider configuration, and the caller's.
    providers: Mapping[ProviderName, ProviderName]
    # By the child's name, the key that chooses an instance of the caller's.
    provider_keys: Mapping[ProviderName, Expression]


class Provider(Struct, frozen=True):
    name: ProviderName
    span: Span
    body: Body
    for_each: Expression | None
    #: The old place for a version constraint.
    version: str = ""

    @property
    def is_empty(self) -> bool:
        """An empty block is the old way to say that the caller passes this configuration in."""
        return not self.body.attributes and not self.body.blocks


class RequiredProvider(Struct, frozen=True):
    source: str
    version: str
    aliases: tuple[str, ...]
    span: Span

    @property
    def type(self) -> str:
        """Only this part says whether a provider is native, so a fork or a mirror is served like the original."""
        return self.source.rpartition("/")[2]


class Backend(Struct, frozen=True):
    type: str
    body: Body
    span: Span


class Moved(Struct, frozen=True):
    source: Target
    destination: Target
    span: Span


class Removed(Struct, frozen=True):
    target: Target
    destroy: bool
    span: Span
    provisioners: tuple[Provisioner, ...]


class Provisioner(NamedTuple):
    on_destroy: bool
    span: Span
    type: str
    body: Body
    connection: Body | None
    continues_on_failure: bool


class KeyedName(NamedTuple):
    """A step of an address whose key is yet to be evaluated."""

    name: str
    key: Expression | None


class ImportBlock(Struct, frozen=True):
    # The destination without its keys, and the steps that give them.
    resource: Target
    steps: tuple[KeyedName, ...]
    # The ID, or else the identity.
    id: Expression
    by_identity: bool
    for_each: Expression | None
    provider: ProviderName | None
    span: Span


class Check(Struct, frozen=True):
    name: str
    span: Span
    assertions: tuple[Condition, ...]


class Module(Struct):
    """The blocks of one folder. `folder` is what `path.module` gives."""

    folder: str
    variables: dict[str, Variable] = field(default_factory=dict)
    locals: dict[str, Attribute] = field(default_factory=dict)
    outputs: dict[str, OutputBlock] = field(default_factory=dict)
    resources: dict[ResourceName, Resource] = field(default_factory=dict)
    actions: dict[ResourceName, Resource] = field(default_factory=dict)
    # By the provider's local name.
    provider_meta: dict[str, Block] = field(default_factory=dict)
    calls: dict[str, ModuleCall] = field(default_factory=dict)
    providers: dict[ProviderName, Provider] = field(default_factory=dict)
    required_providers: dict[str, RequiredProvider] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)
    moved: list[Moved] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    imports: list[ImportBlock] = field(default_factory=list)
    backend: Backend | None = None
    encryption: list[Body] = field(default_factory=list)

    def provider_type(self, local_name: str) -> str:
        required = self.required_providers.get(local_name)
        return required.type if required else local_name

    def provider_source(self, local_name: str) -> str:
        """As it is written, perhaps with no host or namespace."""
        required = self.required_providers.get(local_name)
        return required.source if required else local_name


class Configuration(Struct, frozen=True):
    """A root folder and all the modules that it calls, by the names of the calls; callers come first."""

    folder: Path
    modules: Mapping[tuple[str, ...], Module]
    # The text of each file, by module folder and file name.
    files: Mapping[str, Mapping[str, str]]
    warnings: tuple[Diagnostic, ...] = ()

    __repr__ = showing("folder", "warnings")

    @property
    def root(self) -> Module:
        return self.modules[()]

    def block(self, address: ResourceAddress) -> Resource | None:
        module = self.modules.get(address.module)
        if module is None:
            return None
        return (module.actions if address.mode == "action" else module.resources).get(ResourceName(*address[1:]))

    def skips_destroy(self, address: InstanceAddress) -> bool:
        block = self.block(address.resource)
        return block is not None and block.lifecycle.skip_destroy

    def provider_source(self, address: ResourceAddress) -> str:
        """The source of the provider that a block uses, as its module writes it."""
        module, block = self.modules.get(address.module, self.root), self.block(address)
        return module.provider_source(block.provider.name if block else address.type.partition("_")[0])

    def snapshot(self) -> Snapshot:
        """All that `load_configuration` needs to give this configuration again, whatever becomes of the files."""
        folders = {".".join(path): module.folder for path, module in self.modules.items()}
        return {"modules": folders, "files": {folder: dict(files) for folder, files in self.files.items()}}
