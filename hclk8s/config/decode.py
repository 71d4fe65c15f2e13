"""Evaluating a block's body against its schema."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from hclk8s.config.bodies import DynamicBlock, block_name, read_dynamic, with_blocks
from hclk8s.config.schema import AttributeSchema, BlockSchema, NestedSchema
from hclk8s.config.static_forms import written_element
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Span, did_you_mean, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.json_syntax import as_blocks
from hclk8s.hcl.limits import MAX_DYNAMIC_BLOCKS, LimitError, too_many_blocks
from hclk8s.hcl.made_up import as_collection
from hclk8s.hcl.syntax import Attribute, Block, Body
from hclk8s.hcl.types import BOOL, NUMBER, STRING
from hclk8s.hcl.values import UNKNOWN, Marked, SetValue, Unknown, Value, ValuePath, mark, unmark

# Sparse: only what is declared and not null. A nested block type is a list of these, or unknown.
Arguments = dict[str, Value]

#: A name in a module's scope that no expression can spell. It gives the bad references in the content of each dynamic
#: block, by the content's span. As in OpenTofu, those are mistakes only once the block has an element.
BAD_REFERENCES = "(bad references)"


class UnknownArgumentError(DiagnosticError):
    """Among the problems is a name that the schema lacks, which a newer schema may have."""


class ArgumentProblem(NamedTuple):
    path: ValuePath
    summary: str
    detail: str = ""


class ArgumentError(DiagnosticError):
    """Problems that know their argument's path, raised by code that knows no source."""

    def __init__(self, *problems: tuple[ValuePath, str, str]) -> None:
        self.problems = tuple(ArgumentProblem(*problem) for problem in problems)
        super().__init__(*(Diagnostic(summary, detail) for _, summary, detail in self.problems))

    def located(self, body: Body) -> DiagnosticError:
        return DiagnosticError(
            *(Diagnostic(summary, detail, locate(body, path)) for path, summary, detail in self.problems)
        )


def decode(body: Body, schema: BlockSchema, scope: Scope) -> Arguments:
    """The body's arguments, converted to the schema's types. Raises with every problem found."""
    decoder = _Decoder(body)
    arguments = decoder.body(body, schema, scope, body.span)
    if decoder.problems:
        kind = UnknownArgumentError if decoder.saw_unknown_name else DiagnosticError
        # A dynamic block meets the same mistake once for each element.
        raise kind(*dict.fromkeys(decoder.problems))
    return arguments


class _Decoder:
    __slots__ = ("generated", "is_hypothetical", "problems", "saw_unknown_name", "top")

    def __init__(self, top: Body) -> None:
        self.top = top
        self.problems: list[Diagnostic] = []
        self.saw_unknown_name = False
        self.generated = 0
        # Whether the body being read is the content of a dynamic block that may have no elements.
        # As in Terraform, its names are checked, and nothing in it is evaluated.
        self.is_hypothetical = False

    def body(self, body: Body, schema: BlockSchema, scope: Scope, header: Span) -> Arguments:
        arguments: Arguments = {}
        blocks = body.blocks
        find_attribute = schema.attributes.get
        for name, attribute in body.attributes.items():
            try:
                wanted = find_attribute(name)
                if wanted is None:
                    blocks = (*blocks, *self.json_blocks(attribute, body, schema))
                elif self.is_hypothetical:
                    arguments[name] = UNKNOWN
                elif (value := _argument(attribute, wanted, scope, is_nested=body is not self.top)) is not None:
                    arguments[name] = value
            except LimitError:
                raise
            except DiagnosticError as failure:
                self.problems += failure.at(attribute.span).diagnostics
                arguments[name] = UNKNOWN  # so that it is not reported as missing too
        for block in blocks:
            try:
                self.block(block, schema, scope, arguments)
            except LimitError:
                raise
            except DiagnosticError as failure:
                self.problems += failure.at(block.span).diagnostics
                arguments[block_name(block)] = UNKNOWN
        for name in schema.required_names:
            found = arguments.get(name)
            nested = schema.blocks.get(name) if type(found) is list else None
            if found is None or (nested and len(found) < nested.min_items):
                self.problems.append(_missing(name, body, schema, header))
        return arguments

    def json_blocks(self, attribute: Attribute, body: Body, schema: BlockSchema) -> list[Block]:
        """What a name that is no argument stands for: in JSON, blocks look like arguments."""
        name = attribute.name
        if body.is_json and (name == "dynamic" or name in schema.blocks):
            return as_blocks(attribute, int(name == "dynamic"))
        if name in schema.blocks:
            raise error("Unsupported argument", f'"{name}" is a block. Write it without "=": {name} {{ ... }}.')
        self.saw_unknown_name = True
        advice = did_you_mean(name, [*schema.attributes, *schema.blocks])
        raise error("Unsupported argument", f'An argument named "{name}" is not expected here.{advice}')

    def block(self, block: Block, schema: BlockSchema, scope: Scope, arguments: Arguments) -> None:
        dynamic = read_dynamic(block) if block.type == "dynamic" else None
        name = dynamic.type if dynamic else block.type
        nested = schema.blocks.get(name)
        if nested is None:
            raise self.unsupported_block(name, schema)
        if dynamic:
            found = self.dynamic(dynamic, nested, scope)
        elif block.labels:
            raise error("Extraneous block label", f'A "{name}" block takes no label.')
        else:
            found = [self.body(block.body, nested.block, scope, block.span)]
        earlier = arguments.get(name)
        if earlier is not None and type(earlier) not in (list, Unknown):
            raise error(
                "Duplicate argument", f'"{name}" is set as an argument, so it cannot be written as a block too.'
            )
        if found is None or type(earlier) is Unknown:
            arguments[name] = UNKNOWN
        elif found:
            if earlier is None:
                arguments[name] = found
            else:
                earlier += found
            most = 1 if nested.single else nested.max_items
            if most and not self.is_hypothetical and len(earlier or found) > most:
                allowed = f'{most} "{name}" blocks are' if most > 1 else f'1 "{name}" block is'
                raise error(f"Too many {name} blocks", f"No more than {allowed} allowed.")

    def unsupported_block(self, name: str, schema: BlockSchema) -> DiagnosticError:
        if name in schema.attributes:
            return error("Unsupported block type", f'"{name}" is an argument. Write it with "=": {name} = ...')
        self.saw_unknown_name = True
        advice = did_you_mean(name, [*schema.blocks, *schema.attributes])
        return error("Unsupported block type", f'Blocks of type "{name}" are not expected here.{advice}')

    def dynamic(self, dynamic: DynamicBlock, nested: NestedSchema, scope: Scope) -> list[Arguments] | None:
        """The blocks that it makes, or None if their number is unknown."""
        content = dynamic.content
        collection, marks = unmark(UNKNOWN if self.is_hypothetical else evaluate(dynamic.for_each, scope))
        collection = as_collection(collection, keyed=False)
        if type(collection) is Unknown and collection.type not in (STRING, NUMBER, BOOL):
            was_hypothetical, self.is_hypothetical = self.is_hypothetical, True
            self.body(content.body, nested.block, scope, content.span)
            self.is_hypothetical = was_hypothetical
            return None
        if not isinstance(collection, list | dict):
            found = "null" if collection is None else "a single value"
            detail = f"A dynamic block's for_each must be a list, set or map, but this is {found}."
            raise error("Invalid dynamic for_each value", detail, dynamic.for_each.span)
        if collection and (bad_references := scope.variables.get(BAD_REFERENCES, {}).get(content.span)):
            raise DiagnosticError(*bad_references)
        self.generated += len(collection)
        if self.generated > MAX_DYNAMIC_BLOCKS:
            raise too_many_blocks(dynamic.for_each.span)
        blocks = []
        for key, value in _entries(collection):
            element = {"key": mark(key, marks), "value": mark(value, marks)} if marks else {"key": key, "value": value}
            blocks.append(self.body(content.body, nested.block, scope.child({dynamic.iterator: element}), content.span))
        return blocks


def _entries(collection: list[Value] | dict[str, Value]) -> Iterator[tuple[Value, Value]]:
    if isinstance(collection, dict):
        return ((key, collection[key]) for key in sorted(collection))
    return zip(collection, collection, strict=True) if isinstance(collection, SetValue) else enumerate(collection)


def _argument(attribute: Attribute, wanted: AttributeSchema, scope: Scope, *, is_nested: bool) -> Value:
    value = evaluate(attribute.expression, scope)
    if value is None or (type(value) is Marked and value.value is None):
        return None
    if not (wanted.optional or wanted.required):
        # It may turn out to be null. Providers wait to see that, except at the top of a block.
        if is_nested and type(unmark(value)[0]) is Unknown:
            return None
        raise error("Value for a read-only attribute", f'"{attribute.name}" is worked out for you, and cannot be set.')
    if type(value) is str and wanted.type is STRING:
        return value
    try:
        return convert(value, wanted.type)
    except ConversionError as failure:
        detail = f'Inappropriate value for "{attribute.name}": {failure}.'
        raise error("Incorrect attribute value type", detail, attribute.expression.span) from None


def _missing(name: str, body: Body, schema: BlockSchema, header: Span) -> Diagnostic:
    if nested := schema.blocks.get(name):
        needed = f'{nested.min_items} "{name}" blocks are' if nested.min_items > 1 else f'1 "{name}" block is'
        return Diagnostic(f"Insufficient {name} blocks", f"At least {needed} required.", header)
    if attribute := body.attributes.get(name):
        return Diagnostic(
            "Missing required argument", f'The argument "{name}" is required, but is null.', attribute.span
        )
    return Diagnostic("Missing required argument", f'The argument "{name}" is required, but is not set.', header)


def locate(body: Body, path: ValuePath) -> Span:
    """The nearest place in the source for a path such as `("spec", 0, "max_replicas")`."""
    place = body.span
    while path and isinstance(name := path[0], str):
        index = path[1] if len(path) > 1 and isinstance(path[1], int) else None
        attribute = body.attributes.get(name)
        if attribute and not (body.is_json and index is not None):
            return _within(attribute, path[1:])
        try:
            block = _nth_block(body, name, index or 0)
        except DiagnosticError:
            block = None
        if block is None:
            return attribute.span if attribute else place
        body, place, path = block.body, block.span, path[1 if index is None else 2 :]
    return place


def _nth_block(body: Body, name: str, index: int) -> Block | None:
    """The block that made an item. A dynamic block's count is not known here, so it stands for all later items."""
    blocks = with_blocks(body, {name: 0, "dynamic": 1}).blocks
    for position, block in enumerate(block for block in blocks if block_name(block) == name):
        if block.type == "dynamic":
            return read_dynamic(block).content
        if position == index:
            return block
    return None


def _within(attribute: Attribute, path: ValuePath) -> Span:
    """Follow a path into an argument that is written out as objects and lists, such as a manifest."""
    place, expression = attribute.span, attribute.expression
    for step in path:
        inner = written_element(expression, step)
        if inner is None:
            break
        place, expression = inner.span, inner
    return place
