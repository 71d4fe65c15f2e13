"""What recorded answers cannot show: the messages, and the limits."""

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.limits import MAX_FILE_BYTES, MAX_NESTING, LimitError
from hclk8s.hcl.parser import parse_file, read_source
from hclk8s.hcl.values import sensitive


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 + vars.port", r'1:5: Unknown variable: .* Did you mean "var"\?'),
        ("try(vars.port, 1)", "1:5: Unknown variable"),
        ('"a${var.prot}"', r'1:5: Unsupported attribute: .* Did you mean "port"\?'),
        ('uper("a")', r'Did you mean "upper"\?'),
        ('upper("a",\n [])', "2:2: Invalid function argument"),
        ("var.metadata.name", r"Choose an element with \[0\]"),
        ("{ for x in [1, 1] : x => x }", 'the key "1"'),
        ("1 / 0", "1:1: Division by zero"),
        ("try(var.a, var.metadata[3])", r'(?s)no attribute "a".*past the last one'),
    ],
)
def test_a_mistake_is_placed_and_explained(text, message, value_of):
    with pytest.raises(DiagnosticError, match=message):
        value_of(text, var={"port": 80, "metadata": [{"name": "web"}]})


@pytest.mark.parametrize(
    "text",
    [
        "word + 1",
        "word ? 1 : 2",
        "{ a = 1 }[word]",
        "[1][word]",
        "table.hunter",
        "[table][*].hunter",
        "sensitive([{ hunter2 = 1 }])[*].hunter",
        "{ (word) = 1 }.hunter",
        "{ for x in [word, word] : x => 1 }",
        "{ for x in sensitive([word, word]) : nonsensitive(x) => 1 }",
        "[for key, _ in table : {}[key]]",
        "[for key, _ in table : tonumber(key)]",
        "try({}[word], table.hunter)",
        "tonumber(word)",
        "true ? table : [1]",
    ],
)
def test_no_message_holds_a_sensitive_value(text, value_of):
    with pytest.raises(DiagnosticError) as caught:
        value_of(text, word=sensitive("hunter2"), table=sensitive({"hunter2": 1}))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("opener", "closer"), [("[", "]"), ("(", ")"), ("{ a = ", " }"), ("try(", ")"), ("[for x in [1] : ", "]")]
)
def test_nesting_works_up_to_the_limit(opener, closer, value_of):
    depth = MAX_NESTING - 1
    assert "7" in str(value_of(opener * depth + "7" + closer * depth))
    with pytest.raises(LimitError, match="200 levels"):
        value_of(opener * (depth + 2) + "7" + closer * (depth + 2))


def test_a_long_chain_of_operators_is_not_nesting(value_of):
    text = " + ".join(["1"] * 5000)
    assert value_of(text) == 5000
    assert parse_file(Source("main.tf", f"a = {text}")).attributes["a"].expression.span.text == text


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("!" * 5000 + "true", "200 levels"),
        ('"' + "%{ if true }" * 300 + '"', "200 levels"),
        ("[for a in row : [for b in row : [for c in row : row]]]", "1,000,000 elements"),
        ("try([for a in row : [row, row]], [])", "1,000,000 elements"),
        ("[shared, shared]", "1,000,000 elements"),
        ('"%{ for a in row }${long}%{ endfor }"', "characters in a string"),
        ("1e999999999", "4,000 digits"),
        ("1e3000 * 1e3000", "4,000 digits"),
    ],
    ids=lambda text: text[:40],
)
def test_a_value_past_a_limit_is_refused(text, limit, value_of):
    shared = []
    for _ in range(60):
        shared = [shared, shared]
    with pytest.raises(LimitError, match=limit):
        value_of(text, row=list(range(1000)), shared=shared, long="x" * 100_000)


def test_a_file_past_a_limit_is_refused(tmp_path):
    (tmp_path / "big.tf").write_bytes(b" " * (MAX_FILE_BYTES + 1))
    with pytest.raises(LimitError, match="16 MiB"):
        read_source(tmp_path / "big.tf", "big.tf")
    with pytest.raises(LimitError, match="200 levels"):
        parse_file(Source("deep.tf.json", "[" * 5000))
