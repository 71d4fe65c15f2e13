"""The join of the provider's schema with the API's: which argument stands for which field, and how.

Where the provider has an argument for a field, that is the argument, with the provider's rules. Every other
field is an argument in snake case, sent exactly as written. Blocks are joined one at a time, at first use.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from hclk8s.base.structs import Opaque
from hclk8s.config.schema import AttributeSchema, BlockSchema, NestedSchema
from hclk8s.hcl.types import ANY, CollectionType, ListType, MapType, Type, type_from_json
from hclk8s.hcl.values import Value
from hclk8s.mapping import provider_rules as rules
from hclk8s.mapping.bundle import provider_bundle
from hclk8s.mapping.names import argument_names, provider_field
from hclk8s.mapping.shape import ANY_SHAPE, Shape
from hclk8s.mapping.spellings import FREE, TEXT, Spelling, spelling_for

#: One argument or nested block, as the provider's bundle describes it.
Member: TypeAlias = Mapping[str, Any]

_OWN_ARGUMENTS = ("id", "timeouts", "api_version")
_RESERVED_EVERYWHERE = frozenset({"dynamic"})
_RESERVED_IN_A_RESOURCE = _RESERVED_EVERYWHERE | {
    *("count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection", "locals"),
    *_OWN_ARGUMENTS,
}

OWN_METADATA = frozenset({"NamespacedMeta", "ClusterMeta"})
_METADATA = OWN_METADATA | {"ClaimMeta", "ObjectMeta"}
_SERVER_SET_METADATA = frozenset({"creationTimestamp", "generation", "resourceVersion", "selfLink", "uid"})
_BOOKKEEPING = frozenset({"managedFields", "deletionTimestamp", "deletionGracePeriodSeconds"})
_NO_ARGUMENT: Mapping[str, Set[str]] = {
    "Secret": {"stringData"},  # It has an argument, but that is sent as `data`.
    "NamespacedMeta": _BOOKKEEPING,
    "ClusterMeta": _BOOKKEEPING | {"namespace"},
    "ClaimMeta": _BOOKKEEPING | _SERVER_SET_METADATA,
    "ObjectMeta": _BOOKKEEPING | _SERVER_SET_METADATA,
}


class Nesting(Enum):
    """How a configuration writes a nested block, and what a reference to it gives."""

    LIST = "list"
    SET = "set"
    SINGLE = "single"  # a block that reads as one object
    OBJECT = "object"  # `name = { ... }`
    OBJECTS = "objects"  # `name = [{ ... }]`


AS_ATTRIBUTE = (Nesting.OBJECT, Nesting.OBJECTS)


class Field(Opaque, kw_only=True):
    """An argument or nested block. Nothing changes one after its block is joined."""

    name: str
    #: API names, from the enclosing object. Empty for a wrapper; None for an argument that the API lacks.
    path: tuple[str, ...] | None
    shape: Shape
    in_provider: bool
    required: bool
    required_by_provider: bool = False
    settable: bool
    #: Whether the server may give it a value of its own when it is left out.
    computed: bool
    sent: bool
    default: Value = None
    #: Whether the default also replaces an empty value, since the object or list item needs it for its identity.
    identifying: bool = False
    #: Whether an empty value is sent, or counts as no value.
    keeps_zero: bool = True
    #: Whether no value reads as the type's zero, or as null.
    reads_zero: bool = False
    only_when: tuple[str, str] | None = None
    sensitive: bool = False
    write_only: bool = False
    alias: bool = False
    # For an attribute:
    type: Type = ANY
    spelling: Spelling = FREE  # of each element, in a collection
    hash_suffix: str = ""
    # For a nested block:
    block: Block | None = None
    nesting: Nesting = Nesting.LIST
    #: Whether the API has a list here.
    repeated: bool = False
    max_items: int | None = None
    #: The provider's own limit, where it is tighter than ours.
    provider_max_items: int | None = None
    spread: tuple[str, ...] = ()


#: Where an object has a schema and yet keeps fields beyond it, this takes those, by their API names.
_OTHER_FIELDS = Field(
    name="other_fields",
    path=(),
    shape=ANY_SHAPE,
    in_provider=False,
    required=False,
    settable=True,
    computed=False,
    sent=True,
    alias=True,
)


class Setting(NamedTuple):
    """What holds for all the blocks of one type."""

    #: The kind whose rows in the provider's rules apply. Empty for a type that the provider lacks.
    provider_kind: str
    namespaced: bool
    data_source: bool = False


class Block:
    """`shape` is what the provider's arguments are joined with. The `served` shape may add fields to it."""

    def __init__(
        self,
        members: Mapping[str, Member],
        shape: Shape,
        served: Shape,
        setting: Setting,
        *,
        parent: Block | None = None,
        field: Field | None = None,
    ) -> None:
        self._members = members
        self._shape = shape
        self._served = served
        self._setting = setting
        self._field = field
        self._in_attribute = field is not None and field.nesting in AS_ATTRIBUTE
        self.is_root = parent is None
        #: The type that this block's rows are under.
        self.role: str = self._role(parent)

    def _role(self, parent: Block | None) -> str:
        if parent is not None and self._shape.name == "ObjectMeta":
            if parent.is_root:
                return "NamespacedMeta" if self._setting.namespaced else "ClusterMeta"
            return "ClaimMeta" if parent.role == "PersistentVolumeClaim" else "ObjectMeta"
        return self._shape.name if self._setting.provider_kind else ""

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        by_lower_case = {name.lower(): name for name in self._shape.fields}
        fields = {name: self._provider_field(name, member, by_lower_case) for name, member in self._members.items()}
        if self._field is None or self._field.path:  # A wrapper's other fields belong to the block around it.
            shapes = self._unclaimed(fields)
            reserved = _RESERVED_IN_A_RESOURCE if self.is_root else _RESERVED_EVERYWHERE
            for api_name, name in argument_names(shapes, reserved | fields.keys()).items():
                fields[name] = self._api_field(name, api_name, shapes[api_name])
        if self._shape.type == "object" and self._shape.preserves_unknown and self._field and self._field.settable:
            fields.setdefault(_OTHER_FIELDS.name, _OTHER_FIELDS)
        return fields

    @property
    def other_fields(self) -> str | None:
        """The argument for fields beyond the schema, if the object keeps any."""
        return _OTHER_FIELDS.name if self.fields.get(_OTHER_FIELDS.name) is _OTHER_FIELDS else None

    @cached_property
    def by_api_name(self) -> Mapping[str, Field]:
        """For each field of the API object, the argument that leads to it."""
        return {name: field for field in self.fields.values() if not field.alias for name in _api_names(field)}

    @cached_property
    def plain_text(self) -> Mapping[str, str]:
        """The arguments whose text goes straight into one field, as most do, and those fields."""
        return {
            name: field.path[0]
            for name, field in self.fields.items()
            if field.spelling is TEXT and field.sent and field.path and len(field.path) == 1
            if not (field.only_when or field.sensitive)
        }

    @cached_property
    def sent_defaults(self) -> tuple[tuple[Field, str, Any], ...]:
        """Each argument that is sent even when it is left out, with its API name and value."""
        return tuple(
            (field, field.path[0], _default_for_api(field))
            for field in self.fields.values()
            if field.default is not None and field.sent and field.path and (field.default or field.keeps_zero)
        )

    @cached_property
    def schema(self) -> BlockSchema:
        attributes = {}
        for name, field in self.fields.items():
            if field.block is None or field.nesting in AS_ATTRIBUTE or not field.settable:
                optional = field.settable and not field.required
                attributes[name] = AttributeSchema(
                    field.type, field.required, optional, field.computed, field.sensitive, field.write_only
                )
        nested = _NestedSchemas({name: field for name, field in self.fields.items() if name not in attributes})
        return _JoinedSchema(attributes, nested, tuple(name for name, field in self.fields.items() if field.required))

    def _unclaimed(self, provider_fields: Mapping[str, Field]) -> dict[str, Shape]:
        claimed = {name for field in provider_fields.values() for name in _api_names(field)}
        claimed |= _NO_ARGUMENT.get(self.role, set())
        if self.is_root or self.role == "PersistentVolumeClaim":
            claimed |= {"apiVersion", "kind"}
        return {
            name: each for name, each in {**self._shape.fields, **self._served.fields}.items() if name not in claimed
        }

    def _row_keys(self, name: str) -> tuple[str, ...]:
        return f"{self._setting.provider_kind} {self.role}.{name}", f"{self.role}.{name}", name

    def _provider_field(self, name: str, member: Member, by_lower_case: dict[str, str]) -> Field:
        keys = self._row_keys(name)
        api_name = None if self.is_root and name in _OWN_ARGUMENTS else provider_field(name, by_lower_case)
        path = _row(rules.PATHS, keys, (api_name,) if api_name else None)
        shape, served = (ANY_SHAPE, ANY_SHAPE) if path is None else (self._shape, self._served)
        for step in path or ():
            shape, served = shape.child(step), served.child(step)
        settable = member.get("required", False) or member.get("optional", False)
        reads_only = self._setting.data_source and self.role not in OWN_METADATA and name != "metadata"
        field = Field(
            name=name,
            path=path,
            shape=shape,
            in_provider=not member.get("added"),
            # In its admission policy the provider demands much that the API does not, such as audit annotations.
            required=member.get("required", False) and (not self._in_attribute or api_name in self._shape.required),
            required_by_provider=member.get("required", False),
            settable=settable,
            computed=member.get("computed", False) or reads_only or not rules.COMPUTED_BLOCKS.isdisjoint(keys),
            sent=settable and path is not None and not self._is_server_set(path),
            default=member.get("default", None if reads_only else _row(rules.DEFAULTS, keys)),
            identifying=self.role in OWN_METADATA or api_name in self._list_keys(),
            keeps_zero=not rules.ZERO_IS_SENT.isdisjoint(keys),
            reads_zero=not (self._in_attribute or member.get("write_only") or member.get("added")),
            only_when=_row(rules.ONLY_WHEN, keys),
            sensitive=member.get("sensitive", False) or member.get("write_only", False),
            write_only=member.get("write_only", False),
            alias=not rules.ALIASES.isdisjoint(keys),
            hash_suffix="" if rules.HASHED_WITH_SEMICOLON.isdisjoint(keys) else ";",
            spread=_row(rules.SPREAD, keys, ()),
        )
        if "block" in member:
            self._nest(field, members_of(member["block"]), served, Nesting(member["nesting"]))
            field.keeps_zero = True
            field.provider_max_items = member.get("max_items")
            field.max_items = (
                None if field.repeated else 1 if field.nesting is Nesting.SINGLE else field.provider_max_items
            )
        else:
            field.type = type_from_json(member["type"])
            element, shape = (
                (field.type.element, shape.items) if isinstance(field.type, CollectionType) else (field.type, shape)
            )
            field.spelling = _row(rules.SPELLINGS, keys) or spelling_for(shape, api_name or "", element)
        return field

    def _api_field(self, name: str, api_name: str, shape: Shape) -> Field:
        inherited = self._field is None or self._field.settable
        settable = inherited and not self._setting.data_source and not self._is_server_set((api_name,))
        identifying = api_name in self._list_keys()
        field = Field(
            name=name,
            path=(api_name,),
            shape=shape,
            in_provider=False,
            required=settable and self._demands(api_name) and shape.default is None,
            settable=settable,
            computed=True,
            sent=settable,
            identifying=identifying,
        )
        element = shape.items if shape.type in ("array", "map") else shape
        if element.type == "object" and shape.type != "map":
            nesting = Nesting.LIST
            if self._in_attribute:
                nesting = Nesting.OBJECT if element is shape else Nesting.OBJECTS
            self._nest(field, {}, shape, nesting)
            field.max_items = None if field.repeated else 1
            return field
        field.spelling = spelling_for(element, api_name)
        field.type = field.spelling.type
        if element is not shape and field.spelling is not FREE:
            field.type = MapType(field.type) if shape.type == "map" else ListType(field.type)
        if identifying and shape.default is not None:
            field.default = field.spelling.from_api(shape.default)
        return field

    def _demands(self, api_name: str) -> bool:
        """The provider does without whatever it has no argument for, so none of that is required in its blocks."""
        return api_name in self._shape.required and not (self._members and self._setting.provider_kind)

    def _nest(self, field: Field, members: Mapping[str, Member], served: Shape, nesting: Nesting) -> None:
        field.nesting = nesting
        field.repeated = field.shape.type == "array"
        shape, served = (field.shape.items, served.items) if field.repeated else (field.shape, served)
        field.block = Block(members, shape, served, self._setting, parent=self, field=field)

    def _list_keys(self) -> tuple[str, ...]:
        return self._field.shape.keys if self._field else ()

    def _is_server_set(self, path: tuple[str, ...]) -> bool:
        if self.role in _METADATA:
            return path[0] in _SERVER_SET_METADATA
        return path[:1] == ("status",) and (self.is_root or self.role == "PersistentVolumeClaim")


class _JoinedSchema(BlockSchema, frozen=True):
    required: tuple[str, ...] = ()

    @cached_property
    def required_names(self) -> tuple[str, ...]:
        return self.required


class _NestedSchemas(Mapping[str, NestedSchema]):
    """Joins a nested block only when a configuration uses it. Some types nest without end."""

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self._fields = fields
        self._schemas: dict[str, NestedSchema] = {}

    def __getitem__(self, name: str) -> NestedSchema:
        if name not in self._schemas:
            field = self._fields[name]
            assert field.block is not None
            single = field.nesting is Nesting.SINGLE
            self._schemas[name] = NestedSchema(field.block.schema, int(field.required), field.max_items, single)
        return self._schemas[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)


def members_of(block: str | Mapping[str, Member]) -> Mapping[str, Member]:
    """A block's members, given either as they are or by the block's name in the bundle."""
    members: Mapping[str, Member] = provider_bundle()["blocks"][block] if isinstance(block, str) else block
    return members


def _row(table: Mapping[str, Any], keys: tuple[str, ...], fallback: Any = None) -> Any:
    for key in keys:
        if key in table:
            return table[key]
    return fallback


def _default_for_api(field: Field) -> Any:
    to_api = field.spelling.to_api
    return list(map(to_api, field.default)) if isinstance(field.default, list) else to_api(field.default)


def _api_names(field: Field) -> tuple[str, ...]:
    """The fields of the enclosing API object that an argument covers."""
    if field.path == () and field.block is not None:
        return tuple(field.block.by_api_name)
    return field.path[:1] if field.path else ()
