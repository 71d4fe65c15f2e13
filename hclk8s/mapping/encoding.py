"""From a block's arguments to an API object."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

from hclk8s.config.decode import Arguments
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import did_you_mean
from hclk8s.hcl.made_up import current_improviser, is_made_up
from hclk8s.hcl.types import ANY, CollectionType, SetType
from hclk8s.hcl.values import (
    EPHEMERAL,
    SECRET,
    UNKNOWN,
    Marked,
    Unknown,
    Value,
    ValuePath,
    is_known,
    marked_paths,
    unmark,
    unmark_deep,
)
from hclk8s.mapping.blocks import AS_ATTRIBUTE, OWN_METADATA, Block, Field, Nesting
from hclk8s.mapping.desired import Revision
from hclk8s.mapping.objects import ApiObject, ApiPath
from hclk8s.mapping.provider_rules import NO_DEFAULTS_WHEN_EMPTY
from hclk8s.mapping.quantity import parse_quantity
from hclk8s.mapping.set_order import ordered_blocks, ordered_values
from hclk8s.mapping.spellings import FREE, SpellingError


class Encoder:
    """One walk over one block. `at` is where a value goes in the object, and `origin` where it was written.

    Methods that make a value give None if there is nothing to send.
    """

    __slots__ = ("allows_ephemeral", "implied", "problems", "sensitive", "write_only")

    def __init__(self, *, allows_ephemeral: bool = False) -> None:
        self.allows_ephemeral = allows_ephemeral
        self.sensitive: list[ApiPath] = []
        self.implied: list[ApiPath] = []
        self.write_only: dict[ApiPath, Revision] = {}
        self.problems: list[tuple[ValuePath, str, str]] = []

    def block(self, block: Block, arguments: Arguments, at: ApiPath, origin: ValuePath) -> Any:
        encoded: ApiObject = {}
        plain_text = block.plain_text
        for name, value in arguments.items():
            if type(value) is str and value and name in plain_text:
                encoded[plain_text[name]] = value
                continue
            field = block.fields[name]
            path = field.path
            if path is None or not field.sent:
                continue
            if field.only_when and (value := _if_applicable(field, value, arguments)) is None:
                continue
            if field.block is None:
                value = self._attribute(field, value, at + path, (*origin, name), arguments)
            else:
                value = self._nested(field, field.block, value, at + path, (*origin, name))
            if value is None:
                continue
            if len(path) == 1 and path[0] not in encoded:
                encoded[path[0]] = value
            elif type(encoded := _merged(encoded, path, value)) is Unknown:
                return UNKNOWN
        if block.sent_defaults:
            self._fill_defaults(block, arguments, encoded, at)
        return encoded

    def _fill_defaults(self, block: Block, arguments: Arguments, encoded: ApiObject, at: ApiPath) -> None:
        if not encoded and block.role in NO_DEFAULTS_WHEN_EMPTY:
            return
        for field, api_name, value in block.sent_defaults:
            if api_name in encoded or (field.name in arguments and field.block is None and not field.identifying):
                continue
            if field.only_when and (value := _if_applicable(field, value, arguments)) is None:
                continue
            encoded[api_name] = copy(value) if isinstance(value, dict | list) else value
            if block.role not in OWN_METADATA:
                self.implied.append((*at, api_name))

    def _attribute(self, field: Field, value: Value, at: ApiPath, origin: ValuePath, siblings: Arguments) -> Any:
        plain, marks = unmark_deep(value)
        try:
            encoded = _spelled(field, plain)
        except SpellingError as problem:
            subject = "Each value of" if isinstance(field.type, CollectionType) else "The value of"
            culprit = "" if marks else _culprit(field, plain)
            self.problems.append((origin, "Invalid value", f'{subject} "{field.name}" must {problem}.{culprit}'))
            return None
        if EPHEMERAL in marks and not field.write_only:
            self._refuse_ephemeral(field, origin)
        if encoded is None:
            return None
        if field.sensitive:
            # Key by key, since the keys of a Secret are no secret.
            paths = [(*at, key) for key in encoded] if isinstance(encoded, dict) else [at]
            self.sensitive += paths
            if field.write_only:
                self.write_only |= dict.fromkeys(paths, _revision(f"{field.name}_revision", siblings))
        elif marks & SECRET:
            self.sensitive += [at] if type(encoded) is Unknown else [at + path for path in marked_paths(value)]
        return encoded

    def _nested(self, field: Field, block: Block, value: Value, at: ApiPath, origin: ValuePath) -> Any:
        if type(value) is Marked:
            value = self._unmarked(field, value, at, origin)
        if field.nesting in AS_ATTRIBUTE:
            return self._objects(field, block, value, at, origin)
        if type(value) is Unknown or ((field.spread or field.nesting is Nesting.SET) and not _can_order(field, value)):
            return UNKNOWN
        if not value:
            return None
        if not field.repeated:  # The provider lets some of these repeat, and reads only the first.
            return self.block(block, value[0], at, (*origin, 0))
        items: Iterable[tuple[int, Arguments]] = enumerate(value)
        if field.spread:
            items = _spread(field, value)
        elif field.nesting is Nesting.SET:
            items = ordered_blocks(block, value)
        return [self.block(block, item, (*at, place), (*origin, index)) for place, (index, item) in enumerate(items)]

    def _objects(self, field: Field, block: Block, value: Value, at: ApiPath, origin: ValuePath) -> Any:
        """Nested blocks that are written as values, whose names and types no decoder has checked."""
        if value is None or type(value) is Unknown or not field.repeated:
            return self._object(field, block, value, at, origin)
        if not isinstance(value, list) or any(unmark(item)[0] is None for item in value):
            self.problems.append((origin, "Invalid value", f'"{field.name}" must be a list of objects.'))
            return None
        return [self._object(field, block, item, (*at, i), (*origin, i)) for i, item in enumerate(value)] or None

    def _object(self, field: Field, block: Block, value: Value, at: ApiPath, origin: ValuePath) -> Any:
        if type(value) is Marked:
            value = self._unmarked(field, value, at, origin)
        if value is None or type(value) is Unknown:
            return value and UNKNOWN
        if not isinstance(value, dict):
            self.problems.append((origin, "Invalid value", f'"{field.name}" must be an object.'))
            return None
        arguments = {}
        for name, item in value.items():
            if name not in block.fields or not block.fields[name].settable:
                choices = [each.name for each in block.fields.values() if each.settable]
                detail = f'"{field.name}" takes no "{name}".{did_you_mean(name, choices)}'
                self.problems.append(((*origin, name), "Unsupported argument", detail))
            elif unmark(item)[0] is not None:
                arguments[name] = self._converted(block.fields[name], item, (*origin, name))
        for name in block.schema.required_names:
            if name not in arguments:
                self.problems.append((origin, "Missing required argument", f'"{field.name}" needs "{name}".'))
        return self.block(block, arguments, at, origin)

    def _converted(self, field: Field, value: Value, origin: ValuePath) -> Value:
        try:
            return value if field.type is ANY else convert(value, field.type)
        except ConversionError as problem:
            self.problems.append((origin, "Invalid value", f'"{field.name}": {problem.message}'))
            return UNKNOWN

    def _unmarked(self, field: Field, value: Marked, at: ApiPath, origin: ValuePath) -> Value:
        if EPHEMERAL in value.marks:
            self._refuse_ephemeral(field, origin)
        if value.marks & SECRET and value.value:
            self.sensitive.append(at)
        return value.value

    def _refuse_ephemeral(self, field: Field, origin: ValuePath) -> None:
        if not self.allows_ephemeral:
            detail = f'"{field.name}" is stored, so it cannot take an ephemeral value. Only a write-only argument can.'
            self.problems.append((origin, "Invalid use of ephemeral value", detail))


def _spelled(field: Field, value: Value) -> Any:
    if type(value) is Unknown:
        return UNKNOWN
    if value is None:
        return None
    if field.path == () and not isinstance(value, dict):
        raise SpellingError("be an object")
    to_api = partial(_lenient, field.spelling.to_api) if current_improviser() else field.spelling.to_api
    if field.spelling is FREE or not isinstance(value, dict | list):
        return to_api(value) if value or field.keeps_zero else None
    if isinstance(value, dict):
        entries = {key: UNKNOWN if type(v) is Unknown else to_api(v) for key, v in value.items() if v is not None}
        return entries if entries or field.keeps_zero else None
    if None in value:
        raise SpellingError("not be null")
    if isinstance(field.type, SetType):
        if not is_known(value):
            return UNKNOWN  # Not even the places of the known members are certain.
        value = ordered_values(field, value)
    items = [UNKNOWN if type(each) is Unknown else to_api(each) for each in value]
    return items if items or field.keeps_zero else None


def _lenient(to_api: Callable[[Value], Any], value: Value) -> Any:
    """A made-up text passes for a number, a quantity or base64."""
    forms = [value, "1", base64.b64encode(value.encode()).decode()] if is_made_up(value) else [value]
    for form in forms[:-1]:
        with suppress(SpellingError):
            return to_api(form)
    return to_api(forms[-1])


def _if_applicable(field: Field, value: Value, siblings: Arguments) -> Value:
    assert field.only_when is not None
    sibling, wanted = field.only_when
    actual = unmark(siblings.get(sibling))[0]
    return UNKNOWN if type(actual) is Unknown else value if actual == wanted else None


def _merged(tree: Any, path: tuple[str, ...], value: Any) -> Any:
    """For the few arguments that share a field with others: wrappers, and the several spellings of Secret data."""
    if type(tree) is Unknown:
        return tree
    if path:
        return {**(tree or {}), path[0]: _merged((tree or {}).get(path[0]), path[1:], value)}
    return {**tree, **value} if isinstance(tree, dict) and isinstance(value, dict) else value


def _revision(argument: str, siblings: Arguments) -> Revision:
    number = unmark(siblings.get(argument))[0]
    return Revision(argument, number if isinstance(number, int) else 0)


def _can_order(field: Field, blocks: list[Arguments]) -> bool:
    if field.spread:
        return all(type(unmark(inner)[0]) is not Unknown for each in blocks for inner in each.values())
    return is_known(blocks)


def _spread(field: Field, blocks: list[Arguments]) -> list[tuple[int, Arguments]]:
    """One block for each block inside, with the place of the one that it came from."""
    items: list[tuple[int, Arguments]] = []
    for index, arguments in enumerate(blocks):
        for name in (*field.spread, *(name for name in arguments if name not in field.spread)):
            inner, marks = unmark(arguments.get(name) or [])
            items += [(index, {name: Marked([each], marks) if marks else [each]}) for each in inner]
    return items


def _culprit(field: Field, plain: Value) -> str:
    """A sentence that names the entry of a map which is misspelt, and the likely fix for a quantity."""
    if isinstance(plain, dict):
        for key, value in plain.items():
            try:
                _spelled(field, {key: value})
            except SpellingError:
                shorter = str(value).replace(" ", "").removesuffix("B").removesuffix("b")
                is_fix = shorter != value and parse_quantity(shorter) is not None
                return f' {key} = "{value}" is not.' + (f' Did you mean "{shorter}"?' if is_fix else "")
    return ""
