"""Reading a body the same way whether it is native or JSON: its blocks, dynamic blocks and references."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from hclk8s.base.structs import replace
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import unquoted, written_element
from hclk8s.hcl.diagnostics import DiagnosticError, Span, did_you_mean, error
from hclk8s.hcl.json_syntax import as_blocks
from hclk8s.hcl.references import references, subexpressions
from hclk8s.hcl.syntax import (
    Attribute,
    Block,
    Body,
    Expression,
    JsonRepeats,
    Literal,
    ObjectExpression,
    Traversal,
    TupleExpression,
)


def with_blocks(body: Body, labels: Mapping[str, int]) -> Body:
    """The body in which JSON properties of these block types, each with its number of labels, are blocks."""
    if not body.is_json or body.attributes.keys().isdisjoint(labels):
        return body
    attributes, blocks = {}, list(body.blocks)
    for name, attribute in body.attributes.items():
        if name in labels:
            blocks += as_blocks(attribute, labels[name])
        else:
            attributes[name] = attribute
    return replace(body, attributes=attributes, blocks=tuple(blocks))


class Content(NamedTuple):
    """The part of a block that its fixed schema allows."""

    header: Block
    attributes: Mapping[str, Attribute]
    blocks: tuple[Block, ...]

    def required(self, name: str) -> Attribute:
        if name not in self.attributes:
            detail = f'The argument "{name}" is required, but is not set.'
            raise error("Missing required argument", detail, self.header.span)
        return self.attributes[name]

    def expression(self, name: str) -> Expression | None:
        attribute = self.attributes.get(name)
        return attribute.expression if attribute else None

    def all(self, block_type: str) -> list[Block]:
        return [block for block in self.blocks if block.type == block_type]

    def at_most_one(self, block_type: str) -> Block | None:
        found = self.all(block_type)
        if len(found) > 1:
            raise error(f"Duplicate {block_type} block", f"There is one already, at {found[0].span}.", found[1].span)
        return found[0] if found else None


def split(block: Block, names: Collection[str], labels: Mapping[str, int], problems: Problems) -> tuple[Content, Body]:
    """The arguments and block types that are named, and a body of all the rest."""
    body = with_blocks(block.body, labels)
    attributes = {name: each for name, each in body.attributes.items() if name in names}
    blocks = [each for each in body.blocks if each.type in labels]
    if attributes or blocks:
        body = replace(
            body,
            attributes={name: each for name, each in body.attributes.items() if name not in names},
            blocks=tuple([each for each in body.blocks if each.type not in labels]),
        )
    valid = tuple([each for each in blocks if _has_labels(each, labels[each.type], problems)])
    return Content(block, attributes, valid), body


def _has_labels(block: Block, count: int, problems: Problems) -> bool:
    if len(block.labels) != count:
        wanted = ("no label", "one label, its name", "two labels, its type and its name")[count]
        summary = "Missing block label" if len(block.labels) < count else "Extraneous block label"
        problems.add(summary, f'A "{block.type}" block takes {wanted}.', block.span)
    return len(block.labels) == count


def content_of(block: Block, names: Collection[str], labels: Mapping[str, int], problems: Problems) -> Content:
    """Like `split`, where anything else is a mistake."""
    content, rest = split(block, names, labels, problems)
    for name, attribute in rest.attributes.items():
        advice = ' It is a block: write it without "=".' if name in labels else did_you_mean(name, [*names, *labels])
        problems.add(
            "Unsupported argument", f'An argument named "{name}" is not expected here.{advice}', attribute.span
        )
    for each in rest.blocks:
        name = each.type
        advice = ' It is an argument: write it with "=".' if name in names else did_you_mean(name, [*labels, *names])
        problems.add("Unsupported block type", f'Blocks of type "{name}" are not expected here.{advice}', each.span)
    return content


class DynamicBlock(NamedTuple):
    type: str
    iterator: str
    for_each: Expression
    content: Block


def read_dynamic(block: Block) -> DynamicBlock:
    if len(block.labels) != 1:
        raise error("Invalid dynamic block", "It takes one label, the type of the blocks that it makes.", block.span)
    problems = Problems()
    parts = content_of(block, ("for_each", "iterator"), {"content": 0}, problems)
    problems.raise_errors()
    content = parts.at_most_one("content")
    if content is None:
        raise error("Missing dynamic content block", 'A dynamic block needs a "content" block.', block.span)
    iterator = block.labels[0]
    if given := parts.expression("iterator"):
        name = unquoted(given)
        if not isinstance(name, Traversal) or name.steps:
            raise error("Invalid dynamic iterator name", "The iterator must be a single name.", given.span)
        iterator = name.root
    return DynamicBlock(block.labels[0], iterator, parts.required("for_each").expression, content)


def block_name(block: Block) -> str:
    """The type of the blocks that this one stands for."""
    return block.labels[0] if block.type == "dynamic" and block.labels else block.type


def dynamic_content_of(body: Body, reference: Traversal) -> Span | None:
    """The content of the innermost dynamic block that holds the reference, if any does."""
    place = reference.span
    blocks = list(body.blocks)
    if body.is_json:
        for attribute in body.attributes.values():
            if _holds(attribute.span, place) or isinstance(attribute.expression, JsonRepeats):
                with suppress(DiagnosticError):  # without a schema, only its form says whether it could be a block
                    blocks += as_blocks(attribute, int(attribute.name == "dynamic"))
    for block in blocks:
        content = read_dynamic(block).content if block.type == "dynamic" else None
        if inner := dynamic_content_of((content or block).body, reference):
            return inner
        if content and any(each.span == place for each in body_references(content.body)):
            return content.span
    return None


def _holds(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start < outer.end


def body_references(body: Body) -> list[Traversal]:
    """All that a body refers to, other than the iterators of its dynamic blocks."""
    found: list[Traversal] = []
    _collect_references(body, found)
    return found


def _collect_references(body: Body, found: list[Traversal]) -> None:
    for attribute in body.attributes.values():
        expression = attribute.expression
        if type(expression) is Literal:
            continue
        if body.is_json:
            iterators = set(_json_iterators(attribute.name, expression))
            found += [each for each in references(expression) if each.root not in iterators]
        else:
            found += references(expression)
    for block in body.blocks:
        if block.type == "dynamic":
            dynamic = read_dynamic(block)
            found += references(dynamic.for_each)
            found += [each for each in body_references(dynamic.content.body) if each.root != dynamic.iterator]
        else:
            _collect_references(block.body, found)


def _json_iterators(name: str, expression: Expression) -> Iterator[str]:
    """The iterators of whatever looks like a dynamic block: without a schema, JSON does not say what is one."""
    if isinstance(expression, TupleExpression | JsonRepeats):
        for item in subexpressions(expression):
            yield from _json_iterators(name, item)
    elif isinstance(expression, ObjectExpression):
        for key, value in expression.items:
            if not isinstance(key, Literal):
                continue
            if name == "dynamic":
                for each in value.items if isinstance(value, TupleExpression) else (value,):
                    iterator = written_element(each, "iterator")
                    yield iterator.value if isinstance(iterator, Literal) else key.value
            yield from _json_iterators(key.value, value)
