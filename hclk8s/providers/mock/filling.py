"""Completing a block's object with the values that its provider would have worked out. It makes no call."""

import hashlib
import string
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from hclk8s.config.mocks import MockValues
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.made_up import left_open
from hclk8s.hcl.trees import dotted
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, ListType, MapType, ObjectType, SetType, Type
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.plugins.schema import Member, Nesting, ObjectSchema
from hclk8s.providers.hosted.arguments import configured

#: Makes up the value of a computed attribute, given its path. It gives the same value each time.
Invent = Callable[[ValuePath, Member], Value]


class Mock(NamedTuple):
    """How one instance is mocked."""

    invent: Invent
    given: MockValues = MockValues({})
    #: Whether `given` may hold only attributes that are computed and not configured, as an override must.
    is_strict: bool = False
    is_known_at_plan: bool = True
    #: A schema does not mark all that a provider fills in, such as a block, or an argument that a data source is not
    #: given. A rehearsal makes up those that are used, which this tells.
    is_used: Callable[[ValuePath], bool] | None = None
    #: Whether an argument that is not set may be filled in.
    fills_arguments: bool = False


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
        is_wanted = mock.is_used is not None and (name in given or mock.is_used(place)) and not member.write_only
        if value is None and not member.is_block and (member.computed or (is_wanted and mock.fills_arguments)):
            members[name] = _given_or_invented(member, mock, given.get(name), place)
        elif member.nested:
            within, inner = given.get(name) or {}, mock
            within = within[0] if isinstance(within, list) and (mock.is_used or not mock.is_strict) else within
            if is_wanted and member.is_block and member.nesting is not Nesting.MAP and value in (None, []):
                blank, inner = configured(None, member.nested, Scope({}, {})), mock._replace(fills_arguments=True)
                value = blank if member.is_single else [blank]
            members[name] = member.with_objects(value, partial(filled, mock=inner, given=within, path=place))
        elif name in given and mock.is_strict:
            raise _invalid(mock, place, "is set in the configuration" if member.computed else "is not computed")
        else:
            members[name] = value
    return schema.value(members)


def _given_or_invented(member: Member, mock: Mock, given: Value, path: ValuePath) -> Value:
    if mock.is_used and member.type is ANY and isinstance(given, dict):
        return left_open(given)  # The other outputs of a remote state are still made up.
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
