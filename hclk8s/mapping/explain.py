"""What a resource type, or a block or argument within one, accepts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from hclk8s.config.schema import BlockSchema
from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error
from hclk8s.hcl.values import Value
from hclk8s.mapping.blocks import AS_ATTRIBUTE, Block, Field
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.data_sources import QUERY_SOURCES
from hclk8s.mapping.names import type_name_of
from hclk8s.mapping.objects import Kind
from hclk8s.mapping.shape import ANY_SHAPE, Shape
from hclk8s.mapping.typed import TypedResource
from hclk8s.mapping.untyped import MANIFEST_TYPES, PATCH_TYPES, untyped_resource


class Argument(Struct, frozen=True, kw_only=True):
    name: str
    #: "block", "repeatable block", or a value's type, such as "list of string".
    type: str
    #: The API's field, from the enclosing object. Empty for an argument that only steers the run.
    api_name: str = ""
    required: bool = False
    #: False for an attribute that can only be read.
    settable: bool = True
    sensitive: bool = False
    #: Whether Terraform's provider has it too.
    in_provider: bool = True
    #: What is sent if it is left out, or None.
    default: Value = None
    choices: tuple[str, ...] = ()
    description: str = ""


class Explanation(Struct, frozen=True):
    #: The type's name and the steps below it, in the configuration's spelling.
    path: tuple[str, ...]
    #: None for a type with no fixed kind.
    kind: Kind | None
    #: The type, block or argument that was asked about.
    subject: Argument
    arguments: tuple[Argument, ...]
    warning: str = ""


class _Place(NamedTuple):
    """An argument, with the means to list those within it."""

    argument: Argument
    inside: Block | BlockSchema | None
    described: Shape = ANY_SHAPE


def kind_of(catalog: Catalog, path_text: str) -> Kind | None:
    """The kind that a path is about, whose OpenAPI document has the descriptions. None if the catalog has none."""
    found, _ = _find_typed(catalog, path_text.removeprefix("data.").split("."), path_text.startswith("data."))
    return found.kind if found else None


def explain(catalog: Catalog, path_text: str, document: Mapping[str, Any] | None = None) -> Explanation:
    """Explains `TYPE[.block.argument]`. A type may be a kind as kubectl names it, and a step may be an API name."""
    reading = path_text.startswith("data.")
    words = path_text.removeprefix("data.").split(".")
    typed, steps = _find_typed(catalog, words, reading)
    if typed is not None:
        described = _described(typed.kind, document) or catalog.shape(typed.api_version, typed.kind_name)
        root = Argument(name=typed.name, type="block", in_provider=typed.in_provider, description=described.description)
        place = _Place(root, typed.root, described)
    else:
        place = _Place(Argument(name=words[0], type="block"), _untyped_schema(catalog, words[0]))
    path = [place.argument.name]
    for step in steps:
        place = _step_into(place, step, ".".join(path))
        path.append(place.argument.name)
    arguments = tuple(each.argument for each in _within(place))
    return Explanation(
        tuple(path), typed.kind if typed else None, place.argument, arguments, typed.warning if typed else ""
    )


def _find_typed(catalog: Catalog, words: list[str], reading: bool) -> tuple[TypedResource | None, list[str]]:
    find = catalog.data_source if reading else catalog.resource_type
    kinds = [kind for kind in catalog.kinds() if words[0].lower() in _spellings(catalog, kind)]
    # As with kubectl, a group may follow the kind: certificates.cert-manager.io.spec
    for end in range(len(words), 1, -1):
        if in_group := [kind for kind in kinds if kind.group == ".".join(words[1:end])]:
            kind = max(in_group, key=_maturity)
            return find(type_name_of(kind), kind.api_version), words[end:]
    groups = {kind.group for kind in kinds}
    built_in = {group for group in groups if "." not in group or group.endswith(".k8s.io")}
    if len(groups) > 1 and not built_in:
        choices = " or ".join(f"{words[0]}.{group}" for group in sorted(groups))
        raise error(f'Several API groups have "{words[0]}"', f"Choose one, as in {choices}.")
    if not kinds:
        return find(words[0]), words[1:]
    kind = max((kind for kind in kinds if kind.group == min(built_in or groups)), key=_maturity)
    name = words[0] if words[0].startswith("kubernetes_") else type_name_of(kind)
    return find(name, kind.api_version), words[1:]


def _spellings(catalog: Catalog, kind: Kind) -> tuple[str, ...]:
    return kind.name.lower(), kind.plural, type_name_of(kind), *catalog.short_names(kind)


def _maturity(kind: Kind) -> tuple[bool, bool, int, str]:
    return "alpha" not in kind.version, "beta" not in kind.version, len(kind.version), kind.version


def _described(kind: Kind, document: Mapping[str, Any] | None) -> Shape | None:
    definitions = (document or {}).get("components", {}).get("schemas", {})
    wanted = {"group": kind.group, "version": kind.version, "kind": kind.name}
    for name, schema in definitions.items():
        if wanted in schema.get("x-kubernetes-group-version-kind", ()):
            return Shape({"$ref": name}, definitions)
    return None


def _untyped_schema(catalog: Catalog, name: str) -> BlockSchema:
    found = untyped_resource(name, catalog) or QUERY_SOURCES.get(name)
    if found is None:
        raise _unknown_type(catalog, name)
    return found.schema


def _unknown_type(catalog: Catalog, name: str) -> DiagnosticError:
    kinds = (kind.name.lower() for kind in catalog.kinds())
    suggestion = did_you_mean(name, [*catalog.type_names(), *MANIFEST_TYPES, *PATCH_TYPES, *QUERY_SOURCES, *kinds])
    return error(f'Unknown resource type "{name}"', f"No type, kind or short name is called that.{suggestion}")


def _step_into(place: _Place, step: str, path: str) -> _Place:
    places = _within(place)
    for named in ({each.argument.name: each for each in places}, {each.argument.api_name: each for each in places}):
        if step and step in named:
            return named[step]
    suggestion = did_you_mean(step, (each.argument.name for each in places))
    raise error(f'Unknown argument "{step}"', f"{path} has no such argument or block.{suggestion}")


def _within(place: _Place) -> list[_Place]:
    if isinstance(place.inside, Block):
        places = [_of_field(field, place.described) for field in place.inside.fields.values()]
    else:
        places = _of_schema(place.inside) if place.inside else []
    return sorted(places, key=lambda each: each.argument.name)


def _of_field(field: Field, enclosing: Shape) -> _Place:
    described = ANY_SHAPE if field.path is None else enclosing
    for name in field.path or ():
        described = described.child(name)
    element = described.items if described.type == "array" else described
    if field.block is None:
        type_text = str(field.type)
    elif field.nesting in AS_ATTRIBUTE:
        type_text = "list of object" if field.repeated else "object"
    else:
        type_text = "repeatable block" if field.repeated else "block"
    argument = Argument(
        name=field.name,
        type=type_text,
        api_name=".".join(field.path or ()),
        required=field.required,
        settable=field.settable,
        sensitive=field.sensitive,
        in_provider=field.in_provider,
        default=field.default if field.block is None else None,
        choices=tuple(map(str, element.schema.get("enum") or ())),
        description=described.description if field.path else "",
    )
    return _Place(argument, field.block, element)


def _of_schema(schema: BlockSchema) -> list[_Place]:
    places = []
    for name, each in schema.attributes.items():
        settable = each.required or each.optional
        argument = Argument(
            name=name, type=str(each.type), required=each.required, settable=settable, sensitive=each.sensitive
        )
        places.append(_Place(argument, None))
    for name, nested in schema.blocks.items():
        type_text = "block" if nested.max_items == 1 else "repeatable block"
        places.append(_Place(Argument(name=name, type=type_text, required=nested.min_items > 0), nested.block))
    return places
