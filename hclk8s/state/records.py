"""What a state holds of one resource instance. Each sort of resource has a record type of its own."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from enum import StrEnum
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeAlias

from msgspec import Struct, field

from hclk8s.base.structs import replace, showing
from hclk8s.config.addresses import InstanceAddress
from hclk8s.hcl.values import ValuePath
from hclk8s.mapping.objects import ApiObject, Identity

#: The path to a field of an API object, in the notation of `managedFields`.
FieldPath: TypeAlias = tuple[str, ...]
#: An argument's value, or a salted slow hash of it. `engine.model.stored_arguments` makes and reads these.
StoredArgument: TypeAlias = Mapping[str, Any]

#: A path in Terraform's state, such as `[{"type": "get_attr", "value": "data"}]`. See `document.sensitive_paths`.
StoredPath: TypeAlias = Sequence[Mapping[str, Any]]

MOCK_NOTE = "mock"
RELEASE_TYPE = "helm_release"


class Status(StrEnum):
    READY = "ready"
    PENDING = "pending"  # It was written, but has not been seen to become ready.
    TAINTED = "tainted"


class Record(Struct, frozen=True):
    """The part that the engine reads, whatever the provider."""

    address: InstanceAddress
    #: The address of the provider configuration. It is empty for a built-in resource.
    provider: str = ""
    status: Status = Status.READY
    #: Set once a replacement has taken the address, and this one only awaits deletion.
    deposed: str = ""
    dependencies: tuple[str, ...] = ()
    #: Destroying the instance leaves its object, as `apply_only` asks.
    keep_on_destroy: bool = False

    # The rest is the instance as Terraform's document has it.
    #: The provider's source address, such as `hashicorp/kubernetes` or `registry.opentofu.org/hashicorp/random`.
    source: str = ""
    schema_version: int = 0
    #: As the provider spells them. A native resource's secrets are blank. An intent has none.
    attributes: Mapping[str, Any] = field(default_factory=dict)
    sensitive_attributes: Sequence[StoredPath] = field(default_factory=list)
    #: The provider's own data, in base64.
    private: str = ""
    resource_identity: Mapping[str, Any] = field(default_factory=dict)
    identity_version: int = 0
    create_before_destroy: bool = False
    #: Its block had `lifecycle { destroy = false }`, which thus outlasts the block.
    skip_destroy: bool = False
    #: The instance's keys that hclk8s does not know, which are written back as they are.
    other_keys: Mapping[str, Any] = field(default_factory=dict)

    __repr__ = showing("address", "provider", "status", "deposed", "dependencies", "source")

    @property
    def sensitive_paths(self) -> tuple[ValuePath, ...]:
        return tuple(map(_value_path, self.sensitive_attributes))

    @property
    def key(self) -> str:
        """Unique in a state, where a deposed record shares its address with its replacement."""
        return deposed_key(str(self.address), self.deposed) if self.deposed else str(self.address)

    def as_deposed(self) -> Self:
        """The deposed key depends only on the object, so deposing a record twice gives the same key."""
        return self if self.deposed else replace(self, deposed=self._short_id())

    def _short_id(self) -> str:
        return short_digest(self.id)

    @property
    def id(self) -> str:
        """The instance's `id` attribute."""
        return ""

    @property
    def object_name(self) -> str:
        """How messages name the object, where that says more than its address."""
        return ""

    @property
    def provider_source(self) -> str:
        """The plugin that runs it, if one does."""
        return ""

    @property
    def object_key(self) -> Hashable | None:
        """Equal for records of the same object, if an object can be recognised at another address."""
        return None

    @property
    def is_tentative(self) -> bool:
        """Whether a run meant to create the object, and ended before it could say whether it had."""
        return False

    @property
    def outlives_users(self) -> bool:
        """Whether the object is deleted only after its users are updated. Terraform deletes it before."""
        return False

    def after_interrupted(self, intent: "Record") -> Self:
        """Return what is still known of the object, after a run ended in the middle of updating it."""
        return self

    def stands_for(self, intent: "Record") -> bool:
        """Whether the next run would learn enough from this stored intent, if a later one were lost."""
        return False


def _value_path(path: StoredPath) -> ValuePath:
    """A step into a set is its member's whole value. The path then ends at the set, all of which is sensitive."""
    steps: list[str | int] = []
    for step in path:
        key = step["value"].get("value") if isinstance(step["value"], dict) else step["value"]
        if not isinstance(key, str | int) or isinstance(key, bool):
            break
        steps.append(key)
    return tuple(steps)


class Inherited(NamedTuple):
    """What an object that someone else made came with."""

    values: tuple[FieldPath, ...] = ()  # undeclared, and resent
    unsent: tuple[FieldPath, ...] = ()  # always sent by the provider, but lacking here
    faults: tuple[FieldPath, ...] = ()  # made by a fault of the provider, and left so
    managers: tuple[str, ...] = ()  # the field managers that we took over from
    sharers: tuple[str, ...] = ()  # the managers of the rest of an object of which we took over only a part


class Takeover(NamedTuple):
    """What Terraform's state said of an object. It is kept until the record is next written from its block."""

    #: The label, annotation and patched keys that the block declared.
    keys: tuple[str, ...] = ()
    #: The values of the `*_wo_revision` arguments, with 0 for one that was not set.
    revisions: tuple[int, ...] = ()
    #: The sensitive arguments, in the configuration's names.
    sensitive_arguments: tuple[ValuePath, ...] = ()


class ObjectRecord(Record, frozen=True, kw_only=True):
    """A Kubernetes object, or a patch, which owns some fields of one."""

    identity: Identity
    is_patch: bool = False
    api_version: str = ""
    uid: str = ""
    manager: str = ""
    #: The declared fields, as they were sent and as the server returned them.
    sent: ApiObject = field(default_factory=dict)
    returned: ApiObject = field(default_factory=dict)
    sensitive: tuple[FieldPath, ...] = ()
    #: Where values have been sensitive before, with `*` for any item or key. A rollback can bring them back.
    once_sensitive: tuple[FieldPath, ...] = ()
    inherited: Inherited = Inherited()
    imported: bool = False
    #: The revision at which each write-only value was last sent, by its API path.
    write_only: Mapping[str, int] = field(default_factory=dict)
    takeover: Takeover | None = None
    delete_timeout: float | None = None
    propagation: str | None = None

    def _short_id(self) -> str:
        return short_object_id(self.uid or "/".join(self.identity))

    @property
    def id(self) -> str:
        return self.identity.id

    @property
    def object_name(self) -> str:
        return str(self.identity)

    @property
    def object_key(self) -> Identity | None:
        return None if self.is_patch else self.identity

    @property
    def is_tentative(self) -> bool:
        return bool(self.sent) and not self.uid

    @property
    def outlives_users(self) -> bool:
        """Pods still read it until their rollout has ended, and its name is never in a successor's way."""
        return True

    @property
    def is_unadopted(self) -> bool:
        """Whether it names someone else's object, which has not yet been compared with its block."""
        return not self.sent

    def after_interrupted(self, intent: Record) -> Self:
        # With nothing recorded as returned, the next plan compares the object afresh.
        sensitive = (*self.sensitive, *(intent.sensitive if isinstance(intent, ObjectRecord) else ()))
        known = self
        if self.is_patch and isinstance(intent, ObjectRecord) and intent.uid == self.uid:
            # A patch may share its manager, so only its intent tells which entries are its own.
            known = replace(self, sent=intent.sent, manager=intent.manager, inherited=intent.inherited)
        return replace(known, returned={}, sensitive=tuple(dict.fromkeys(sensitive)), status=intent.status)

    def stands_for(self, intent: Record) -> bool:
        return (
            isinstance(intent, ObjectRecord)
            and _RECOGNITION(self) == _RECOGNITION(intent)
            and set(self.sensitive).issuperset(intent.sensitive)
        )


#: What the run after a killed one needs, to find an object and to wait for it or delete it.
_RECOGNITION = attrgetter("provider", "identity", "uid", "manager", "status", "keep_on_destroy", "propagation")


class RequestRecord(Record, frozen=True, kw_only=True):
    """A token or signing request, with the cluster's answer."""

    name: str
    #: None until a request that came from Terraform's state has been compared with its block.
    request: StoredArgument | None = None
    answer: Mapping[str, Any] = field(default_factory=dict)
    #: What the server filled into the request.
    spec: Mapping[str, Any] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.name


class BuiltinRecord(Record, frozen=True, kw_only=True):
    """A `terraform_data` or a `null_resource`."""

    instance_id: str
    arguments: Mapping[str, StoredArgument] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.instance_id


class ReleaseName(NamedTuple):
    """What tells a release from the others in its cluster."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class PluginRecord(Record, frozen=True, kw_only=True):
    """A resource that is stored whole, as Terraform stores it, secrets included.

    An instance that Terraform wrote is read as one of these, whatever its provider, until it is interpreted.
    """

    #: What hclk8s itself remembers of the resource. The plugin never sees it.
    notes: Mapping[str, str] = field(default_factory=dict)
    #: The attributes that are made of another state's sensitive output, which Terraform takes for a plain value.
    concealed: tuple[ValuePath, ...] = ()

    @property
    def is_mock(self) -> bool:
        """No real object stands behind it."""
        return MOCK_NOTE in self.notes

    def _short_id(self) -> str:
        return short_digest(repr(self.attributes))

    @property
    def id(self) -> str:
        is_secret = ("id",) in self.sensitive_paths
        return value if isinstance(value := self.attributes.get("id"), str) and not is_secret else ""

    @property
    def provider_source(self) -> str:
        return self.source

    @property
    def object_key(self) -> ReleaseName | None:
        """Of all that plugins make, only a release is known by more than its address."""
        name, namespace = self.attributes.get("name"), self.attributes.get("namespace")
        is_release = self.address.type == RELEASE_TYPE and name and not self.is_mock
        return ReleaseName(namespace or "default", str(name)) if is_release else None

    @property
    def is_tentative(self) -> bool:
        return not self.attributes


def deposed_key(address: str, deposed: str) -> str:
    return f"{address} (deposed {deposed})"


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def short_object_id(uid_or_identity: str) -> str:
    """Terraform's state has no UID for a manifest, so its identity, joined with slashes, stands in."""
    return short_digest(uid_or_identity) if "/" in uid_or_identity else uid_or_identity[:8]
