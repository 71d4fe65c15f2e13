from pathlib import Path

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.formatter import format_source
from hclk8s.hcl.parser import read_source

SAMPLES = sorted(Path(__file__).parent.glob("formatting/*.in"))


def formatted(text):
    return format_source(Source("main.tf", text))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_equals_tofu_fmt(sample):
    assert format_source(read_source(sample, "main.tf")).encode() == sample.with_suffix(".out").read_bytes()


@pytest.mark.parametrize("text", ["", "a = 1", "a = 1  ", "a = 1\n  ", "a = 1 # c", "a = 1\n\n\n"])
def test_the_end_of_the_file_stays_as_it_is(text):
    assert formatted(text) == text


def test_keeps_the_labels_that_opentofu_deletes():
    assert formatted('a "x$y" "100%" b {}\n') == 'a "x$y" "100%" "b" {}\n'


def test_does_not_unwrap_what_would_no_longer_parse():
    text = 'a = "${(b)\n+ (c)}"\n'
    assert formatted(text) == text


def test_refuses_invalid_source():
    with pytest.raises(DiagnosticError, match=r"main\.tf:1:3: Unclosed block"):
        formatted("a {\n")
