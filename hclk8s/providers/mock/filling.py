"""Completing a block's object with the values that its provider would have worked out. It makes no call."""

import hashlib
import string
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from hclk8s.config.mocks import MockValues
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error
from hclk8s.hcl.trees import dotted
from hclk8s.hcl.types import BOOL, NUMBER, STRING, ListType, MapType, ObjectType, SetType, Type
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.plugins.schema import Member, ObjectSchema

#: Makes up the value of a computed attribute, given its path. It gives the same value each time.
Invent = Callable[[ValuePath, Member], Value]


class Mock(NamedTuple):
    """How one instance is mocked."""

    invent: Invent
    given: MockValues = MockValues({})
    #: Whether `given` may hold only attributes that are computed and not configured, as an override must.
    is_strict: bool = False
    is_known_at_plan: bool = True


def filled(schema: ObjectSchema, config: Value, mock: Mock, given: Value, path: ValuePath = ()) -> Value:
    """`given` has the user's values for this object. One object serves all the repeats of a block."""
    if not isinstance(given, Mapping):
        raise _invalid(mock, path, "takes one object, which serves each of its blocks")
    if mock.is_strict and (strays := given.keys() - schema.members.keys()):
        name = min(strays)
        raise _invalid(mock, (*path, name), f"is no attribute.{did_you_mean(name, schema.members)}".removesuffix("."))
    members = {}
    for name, member in schema.members.items():
        value, place = config[name], (*path, name)
        if member.computed and value is None:
            members[name] = _given_or_invented(member, mock, given.get(name), place)
        elif member.nested:
            within = given.get(name) or {}
            within = within[0] if isinstance(within, list) and not mock.is_strict else within
            members[name] = member.with_objects(value, partial(filled, mock=mock, given=within, path=place))
        elif name in given and mock.is_strict:
            raise _invalid(mock, place, "is set in the configuration" if member.computed else "is not computed")
        else:
            members[name] = value
    return schema.value(members)


def _given_or_invented(member: Member, mock: Mock, given: Value, path: ValuePath) -> Value:
    try:
        value = mock.invent(path, member) if given is None else _completed(given, member.type)
        return convert(value, member.type)
    except ConversionError as failure:
        raise _invalid(mock, path, f"does not fit its type: {failure}") from None


def _completed(given: Value, of: Type) -> Value:
    """An object may be given in part."""
    if isinstance(of, ObjectType) and isinstance(given, dict):
        return {name: _completed(given.get(name), each) for name, each in of.attributes.items()}
    if isinstance(of, ListType | SetType) and isinstance(given, list):
        return [_completed(each, of.element) for each in given]
    return given


def _invalid(mock: Mock, path: ValuePath, fault: str) -> DiagnosticError:
    return error("Invalid mock value", f"{dotted(path)} {fault}{'' if fault.endswith('?') else '.'}", mock.given.span)


def blank_values(type_name: str) -> Invent:
    """A test's values, as OpenTofu makes them: letters and digits, zero, false, and empty collections."""

    def blank(of: Type, path: ValuePath) -> Value:
        if of is STRING:
            alphabet, digest = (
                string.ascii_lowercase + string.digits,
                hashlib.sha256(repr((type_name, path)).encode()).digest(),
            )
            return alphabet[digest[0] % 26] + "".join(alphabet[each % len(alphabet)] for each in digest[1:8])
        if isinstance(of, ObjectType):
            return {name: blank(each, (*path, name)) for name, each in of.attributes.items()}
        if isinstance(of, ListType | SetType | MapType):
            return {} if isinstance(of, MapType) else []
        return 0 if of is NUMBER else False if of is BOOL else None

    return lambda path, member: blank(member.type, path)
