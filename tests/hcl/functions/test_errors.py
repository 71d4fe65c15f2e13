import itertools
from contextlib import suppress
from fractions import Fraction

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import UNKNOWN, MapValue, Unknown, make_set, sensitive


def failure_of(value_of, expression, **variables):
    with pytest.raises(DiagnosticError) as caught:
        value_of(expression, **variables)
    return caught.value


@pytest.mark.parametrize(
    "expression",
    [
        "tonumber(word)",
        "parseint(word, 10)",
        "file(word)",
        "filemd5(word)",
        "templatefile(word, {})",
        "lookup({}, word)",
        'regex("(${word}", "")',
        "cidrhost(word, 1)",
        'timeadd(word, "1s")',
        'uuidv5(word, "")',
        'textencodebase64("", word)',
        'yamldecode("*${word}")',
        'yamldecode("!${word} a")',
        'templatestring("$${${word}}", {})',
        'templatestring("$${file(name)}", { name = word })',
        'templatestring("", { "${word} " = 1 })',
        'provider::terraform::decode_tfvars("${word} = 1\\n${word} = 2")',
    ],
)
def test_an_error_quotes_a_value_unless_it_is_sensitive(value_of, expression):
    assert "hunter2" in str(failure_of(value_of, expression, word="hunter2"))
    hidden = failure_of(value_of, expression, word=sensitive("hunter2"))
    assert "hunter2" not in str(hidden)
    assert all("hunter2" not in each.span.source.text for each in hidden.diagnostics)


@pytest.mark.parametrize("line", ["a: ${nmae}", "a: ${name.x}", "a: ${upper([])}", "a: ${1 +}"])
def test_an_error_in_a_template_names_its_file_line_and_column(value_of, tmp_path, line):
    (tmp_path / "outer.tftpl").write_text('${templatefile("inner.tftpl", { name = 1 })}')
    (tmp_path / "inner.tftpl").write_text(f"first\n{line}\n")
    span = failure_of(value_of, 'templatefile("outer.tftpl", {})', folder=tmp_path).diagnostics[0].span
    assert (span.source.name, span.line) == ("inner.tftpl", 2)
    assert 6 <= span.column <= len(line)


def test_an_error_in_a_document_names_its_line(value_of):
    assert "line 2, column 5" in str(failure_of(value_of, r'yamldecode("a: 1\nb: c: d")'))
    assert "line 2, column 1" in str(failure_of(value_of, r'jsondecode("[1,\n?]")'))


def test_no_argument_makes_a_function_raise_anything_but_a_diagnostic(tmp_path):
    values = [None, True, -1, Fraction(1, 2), 10**400, "", "é\0", [], [None, 1], [[UNKNOWN]], {"a": None}, UNKNOWN]
    values += [MapValue({"a": "b"}, STRING), make_set(["a", Unknown(STRING)], STRING), sensitive([sensitive("a")])]
    table = standard_functions(tmp_path, applying=False, plan_time="")
    answered = set()
    for name, function in table.items():
        counts = (
            range(len(function.parameters), 3 + (len(function.parameters) == 2))
            if function.variadic
            else [len(function.parameters)]
        )
        for arguments in (each for count in counts for each in itertools.product(values, repeat=count)):
            with suppress(DiagnosticError):
                function.call(arguments)
                answered.add(name)
    assert answered == set(table)
