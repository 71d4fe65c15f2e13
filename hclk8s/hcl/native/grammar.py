"""Parsing native syntax with python-hcl2's grammar and our overlay. Only this module imports lark."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import Any

import lark
from lark.lexer import Lexer
from lark.parse_tree_builder import ExpandSingleChild
from lark.parsers.lalr_analysis import Shift

from hclk8s.base.caches import in_turn, read_cache, write_cache
from hclk8s.hcl import parse_cache
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Source, Span
from hclk8s.hcl.limits import LimitError
from hclk8s.hcl.native.builder import RULES, Children, build_body
from hclk8s.hcl.native.driver import Reduction, Refused, Table, drive
from hclk8s.hcl.native.literal_size import check_literal_sizes
from hclk8s.hcl.native.mistakes import unexpected
from hclk8s.hcl.native.postlexer import Context, significant_tokens, top_level_items
from hclk8s.hcl.native.scanner import Token, scan
from hclk8s.hcl.native.templates import build_template
from hclk8s.hcl.syntax import Body, Expression

_MAX_MISTAKES = 20


def parse_body(source: Source) -> Body:
    def tokens() -> Iterator[Token]:
        yield from scan(source)
        yield Token("NEWLINE", "", len(source.text), source)

    check_literal_sizes(source)
    try:
        items = _parse("start", source, lambda: significant_tokens(tokens(), Context.BODY))
    except LimitError:
        raise
    except DiagnosticError as first:
        later = _later_mistakes(source, significant_tokens(tokens(), Context.BODY), first.diagnostics[0])
        raise DiagnosticError(*dict.fromkeys((*first.diagnostics, *islice(later, _MAX_MISTAKES)))) from None
    return build_body(items, Span(source, 0, 0))


def _later_mistakes(source: Source, tokens: Iterable[Token], first: Diagnostic) -> Iterator[Diagnostic]:
    """One for each later top-level item, as far as brackets and quotes still tell where items end."""
    try:
        for item in top_level_items(tokens):
            # An item that starts with no name is likely the rest of one that was broken across lines.
            if first.span and item[0].start > first.span.start and item[0].type == "NAME":
                try:
                    _parse("start", source, item.copy)
                except DiagnosticError as failure:
                    yield from failure.diagnostics
    except DiagnosticError as failure:
        yield from failure.diagnostics


def parse_expression(source: Source) -> Expression:
    check_literal_sizes(source)
    expression: Expression = _parse("lone_expression", source, lambda: significant_tokens(scan(source), Context.OBJECT))
    return expression


def parse_template(source: Source) -> Expression:
    check_literal_sizes(source, template=True)
    pieces = _parse("template_file", source, lambda: significant_tokens(scan(source, template=True), Context.BRACKETS))
    return build_template(pieces, Span(source, 0, len(source.text)), quoted=False)


def _parse(rule: str, source: Source, tokens: Callable[[], Iterable[Token]]) -> Any:
    try:
        return drive(*_table(rule), chain(tokens(), [Token("$END", "", len(source.text), source)]))
    except Refused as refusal:
        culprit = refusal.token
    # lark's own parser can say what it would accept, so go again with that and stop short of the token.
    parser, previous = _start(rule), None
    for token in tokens():
        if token == culprit:
            break
        parser.feed_token(token)
        previous = token
    # `accepts` tries each token with lark's own tree building, which cannot take our nodes.
    parser.parser_state.value_stack[:] = [lark.Tree("", [])] * len(parser.parser_state.value_stack)
    raise unexpected(culprit, previous, parser.accepts())


def _start(rule: str) -> Any:
    return _parser().parse_interactive(start=rule)


@cache
def _table(rule: str) -> tuple[Table, int, int]:
    """The table, and the states in which the rule starts and ends."""
    parsing = _start(rule).parser_state.parse_conf
    reductions = {}
    for each, build in parsing.callbacks.items():
        hands_up = isinstance(build, ExpandSingleChild) and len(each.expansion) == 1
        reductions[each] = Reduction(str(each.origin.name), len(each.expansion), None if hands_up else build)
    table = {
        state: {str(name): then if action is Shift else reductions[then] for name, (action, then) in actions.items()}
        for state, actions in parsing.states.items()
    }
    return table, parsing.start_state, parsing.end_state


class _Callbacks:
    """The builder's functions, as the attributes that lark looks for."""

    def __getattr__(self, rule: str) -> Callable[[Children], Any]:
        if rule not in RULES:
            raise AttributeError(rule)
        return RULES[rule]


class _NoLexer(Lexer):
    """Spares lark from compiling the grammar's patterns, since we feed it tokens."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, lexer_state: object, parser_state: object = None) -> Iterator[lark.Token]:
        return iter(())


@cache
def _parser() -> lark.Lark:
    grammar = _grammar_text()
    key = parse_cache.key_for("grammar", lark.__version__, grammar)
    # With empty caches, the helper that parses ahead is by now half way through the 0.17 s that the table takes.
    with in_turn(parse_cache.CACHE):
        if (saved := read_cache(parse_cache.CACHE, key)) is None:
            parser = lark.Lark(
                grammar,
                parser="lalr",
                lexer=_NoLexer,
                start=["start", "lone_expression", "template_file"],
                transformer=_Callbacks(),
                maybe_placeholders=False,
            )
            parser.save(buffer := BytesIO())
            write_cache(parse_cache.CACHE, key, buffer.getvalue())
            return parser
    return lark.Lark.load(BytesIO(saved))


def _grammar_text() -> str:
    # Found without importing python-hcl2, which would take longer than most parses.
    package = find_spec("hcl2")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("python-hcl2 is not installed", name="hcl2")
    stock = Path(package.origin).with_name("hcl2.lark").read_text(encoding="utf-8")
    overlay = Path(__file__).with_name("overlay.lark").read_text(encoding="utf-8")
    return stock.replace("new_line_or_comment?", "") + "\n" + overlay
