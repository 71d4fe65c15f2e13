"""From text to the tree of one expression or template. The grammar is slow to import, so it waits until needed."""

from functools import lru_cache

from hclk8s.hcl.diagnostics import Source, Span
from hclk8s.hcl.syntax import Expression, Literal
from hclk8s.hcl.values import nfc


def parse_expression(source: Source) -> Expression:
    from hclk8s.hcl.native import grammar

    return grammar.parse_expression(source)


@lru_cache(maxsize=128)
def parse_template(source: Source) -> Expression:
    if "${" not in source.text and "%{" not in source.text:
        return Literal(nfc(source.text), Span(source, 0, len(source.text)))
    from hclk8s.hcl.native import grammar

    return grammar.parse_template(source)
