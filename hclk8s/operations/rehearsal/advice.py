"""Saying which made-up value has caused an error, and how to give a real one."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hclk8s.base.structs import replace
from hclk8s.config.addresses import ResourceAddress, module_names, module_prefix
from hclk8s.config.blocks import MODES
from hclk8s.config.bodies import body_references
from hclk8s.config.model import Configuration, ModuleCall, Resource
from hclk8s.config.static_forms import written_element
from hclk8s.engine.graph.evaluation import Frame
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import CallNode, LocalNode, Node, OutputNode, ResourceNode, VariableNode
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Span
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.made_up import has_made_up_word
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import IDENTIFIER, Expression, Traversal
from hclk8s.hcl.values import MapValue, Value, ValuePath, unmark_deep
from hclk8s.operations.rehearsal.blind import RehearsedEvaluation, rests_on_made_up

MOCK_FILE = "sandbox.tfmock.hcl"
_KEYS = re.compile(r"""\[(\d+|"(\\.|[^"\\])*")\]""")
#: More would bury the error.
_MOST_ORIGINS = 3


class _Origin(NamedTuple):
    #: None for a root variable, whose name is then the path's first step.
    block: ResourceAddress | None
    path: ValuePath
    value: Value


class _Place(NamedTuple):
    """Where an expression is evaluated, really and blindly."""

    module: tuple[str, ...]
    frames: tuple[Frame, Frame]
    real: Scope
    blind: Scope
    #: The block whose `each` it may use.
    repeated: Resource | ModuleCall | None = None


class Advisor:
    def __init__(
        self,
        configuration: Configuration,
        graph: Graph,
        walk: RehearsedEvaluation,
        mocked: Collection[ResourceAddress],
    ) -> None:
        self._modules, self._graph, self._walk, self._mocked = configuration.modules, graph, walk, mocked
        self._seen: set[tuple[Traversal, int]] = set()

    def explained(self, problems: Iterable[Diagnostic]) -> list[Diagnostic]:
        """An error that the same values cause in many places is reported once."""
        found: dict[tuple[str, str] | int, Diagnostic] = {}
        for position, problem in enumerate(problems):
            advice = _advice(self._origins(problem))
            key = (problem.summary, advice) if advice else position
            found.setdefault(key, replace(problem, detail=f"{problem.detail}\n{advice}".strip()))
        return list(found.values())

    def _origins(self, problem: Diagnostic) -> list[_Origin]:
        node = next((each for each in self._graph.nodes if str(each) == _KEYS.sub("", problem.address)), None)
        if node is None or problem.span is None:
            return []
        self._seen.clear()
        with suppress(DiagnosticError):  # Its instances could not be told.
            for place, used in self._places_of(node, problem):
                return list(self._traced(_near(used, problem, node), place))
        return []

    def _places_of(self, node: Node, problem: Diagnostic) -> Iterator[tuple[_Place, list[Traversal]]]:
        """Where the node that has failed was evaluated, with all that it refers to."""
        for place in self._modules_at(node.module):
            prefix = module_prefix(place.frames[0].path)
            if not problem.address.startswith(prefix):
                continue
            match node:
                case ResourceNode() if problem.span and not _is_in_repetition(problem.span, node.resource):
                    for instance in self._instances_of(node, place, problem.address):
                        yield instance, body_references(node.resource.body)
                case ResourceNode(resource=block) | CallNode(call=block):
                    yield place, _references(block.count, block.for_each)
                case VariableNode() if node.argument:
                    yield self._caller_of(place), references(node.argument.expression)
                case LocalNode():
                    yield place, references(node.attribute.expression)
                case OutputNode():
                    yield place, references(node.output.value)

    def _modules_at(self, names: tuple[str, ...]) -> Iterator[_Place]:
        return (_Place(names, pair, pair[0].scope, pair[1].scope) for pair in self._walk.frames(names))

    def _instances_of(self, node: ResourceNode, place: _Place, named: str = "") -> Iterator[_Place]:
        for address, scope in self._walk.expand(node):
            if address.module == place.frames[0].path and named in ("", str(address)):
                yield place._replace(real=scope, blind=self._walk.blind_scope(node, address), repeated=node.resource)

    def _caller_of(self, place: _Place) -> _Place:
        real, blind = place.frames
        parent = next(each for each in self._modules_at(place.module[:-1]) if each.frames[0].path == real.path[:-1])
        call = self._modules[parent.module].calls[place.module[-1]]
        return parent._replace(real=real.callers[-1], blind=blind.callers[-1], repeated=call)

    def _traced(self, used: Iterable[Traversal], place: _Place) -> Iterator[_Origin]:
        for reference in used:
            if (key := (reference, id(place.real))) not in self._seen:
                self._seen.add(key)
                if rests_on_made_up(reference, place.real, place.blind):
                    yield from self._behind(reference, place)

    def _behind(self, reference: Traversal, place: _Place) -> Iterator[_Origin]:
        module = self._modules[place.module]
        match (reference.root, *reference.steps):
            case ("var", str(name), *_) if not place.module:
                yield _Origin(None, (name,), None)
            case ("var", str(name), *steps):
                caller = self._caller_of(place)
                assert isinstance(caller.repeated, ModuleCall)
                yield from self._traced(_part_of(caller.repeated.arguments[name].expression, steps), caller)
            case ("local", str(name), *steps):
                yield from self._traced(_part_of(module.locals[name].expression, steps), place)
            case ("each", *_) if place.repeated:
                yield from self._traced(_references(place.repeated.for_each), place)
            case ("module", str(name), *steps):
                for child in self._modules_at((*place.module, name)):
                    outputs = self._modules[child.module].outputs
                    named = [outputs[each] for each in steps[:2] if each in outputs] or outputs.values()
                    if child.frames[0].path[:-1] == place.frames[0].path:
                        yield from self._traced(_references(*(each.value for each in named)), child)
            case _:
                yield from self._behind_resource(reference, place)

    def _behind_resource(self, reference: Traversal, place: _Place) -> Iterator[_Origin]:
        mode = MODES.get(reference.root)
        steps = reference.steps if mode else (reference.root, *reference.steps)
        address = ResourceAddress(module_names(place.frames[0].path), mode or "managed", *map(str, steps[:2]))
        if (node := self._graph.resources.get(address)) is None:
            return
        path = steps[3 if node.resource.count or node.resource.for_each else 2 :] or _attributes_after(reference)
        if path and (argument := node.resource.body.attributes.get(str(path[0]))):
            for instance in self._instances_of(node, place):
                yield from self._traced(references(argument.expression), instance)
        elif path and address in self._mocked and address.mode != "ephemeral":
            yield _Origin(address, path, _value_of(reference, place.real) if path == steps[-len(path) :] else None)


def _near(used: Sequence[Traversal], problem: Diagnostic, node: Node) -> Sequence[Traversal]:
    """The references that an error is about. One about a whole block is about its values only if it quotes one."""
    span = problem.span
    assert span
    if isinstance(node, ResourceNode) and span in (node.span, node.resource.body.span):
        return used if has_made_up_word(problem.summary + problem.detail) else ()
    inside = [each for each in used if _overlaps(each.span, span)]
    # A bare name is a loop's variable, whose collection is elsewhere in the block.
    return inside or (used if re.fullmatch(rf"{IDENTIFIER}[\w.\[\]-]*", span.text) else ())


def _overlaps(one: Span, other: Span) -> bool:
    return one.source.name == other.source.name and one.start < other.end and other.start < one.end


def _is_in_repetition(span: Span, block: Resource) -> bool:
    return any(_overlaps(each.span, span) for each in (block.count, block.for_each) if each)


def _references(*expressions: Expression | None) -> list[Traversal]:
    return [reference for each in expressions if each for reference in references(each)]


def _part_of(expression: Expression, steps: Sequence[str | int]) -> list[Traversal]:
    """The references that give that part of an expression's value."""
    if isinstance(expression, Traversal):
        return [replace(expression, steps=(*expression.steps, *steps))]
    inner = written_element(expression, steps[0]) if steps else None
    return references(expression) if inner is None else _part_of(inner, steps[1:])


def _attributes_after(reference: Traversal) -> ValuePath:
    """A reference ends at a key that is not a constant. The attribute follows that key."""
    found = re.match(r"(?:\[[^\]]*\]|\.\*)\.([\w-]+)", reference.span.source.text[reference.span.end :])
    return (found[1],) if found else ()


def _value_of(reference: Traversal, scope: Scope) -> Value:
    with suppress(DiagnosticError):
        return unmark_deep(evaluate(reference, scope))[0]
    return None


def _advice(origins: Sequence[_Origin]) -> str:
    distinct = list({each[:2]: each for each in origins}.values())[:_MOST_ORIGINS]
    if not distinct:
        return ""
    lines = ["This rests on a value that the rehearsal made up. If that is the cause, give a real one."]
    if flags := [shlex.join(["-var", f"{each.path[0]}=..."]) for each in distinct if each.block is None]:
        lines.append(f"  {' '.join(flags)}")
    if blocks := dict.fromkeys(each.block for each in distinct if each.block):
        lines.append(f"In {MOCK_FILE}:")
    for block in blocks:
        values = _written([(each.path, each.value) for each in distinct if each.block == block])
        block_type = "override_data" if block.mode == "data" else "override_resource"
        lines += [f"  {block_type} {{", f"    target = {block}", f"    values = {values}", "  }"]
    return "\n".join(lines)


def _written(leaves: Sequence[tuple[ValuePath, Value]]) -> str:
    """The smallest value that has those paths, with a blank to fill in at the end of each."""
    path, value = max(leaves, key=lambda each: len(each[0]))
    if not path:
        return _blank(value)
    below = [each for each in leaves if each[0]]
    if isinstance(path[0], int):
        return f"[{', '.join([_written([(each[1:], leaf) for each, leaf in below])] * (path[0] + 1))}]"
    names = dict.fromkeys(each[0] for each, _ in below)
    entries = (
        f"{_key(str(name))} = {_written([(each[1:], leaf) for each, leaf in below if each[0] == name])}"
        for name in names
    )
    return f"{{ {', '.join(entries)} }}"


def _key(name: str) -> str:
    return name if re.fullmatch(IDENTIFIER, name) else json.dumps(name)


def _blank(model: Value) -> str:
    if isinstance(model, list):
        return f"[{_blank(model[0] if model else None)}]"
    if isinstance(model, dict):
        return '{ key = "..." }' if type(model) is MapValue else "{}"
    return json.dumps(model) if type(model) in (bool, int) else '"..."'
