import base64
import gzip

import pytest

from hclk8s.hcl.limits import MAX_FILE_BYTES, MAX_NESTING, MAX_STRING_LENGTH, LimitError
from hclk8s.hcl.yaml_limits import limited_events


def alias_bomb(leaf, levels):
    rows = [f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 10)}]" for level in range(1, levels + 1)]
    return "\n".join([f"a0: &a0 {leaf}", *rows])


@pytest.mark.parametrize(
    ("expression", "limit"),
    [
        ("setproduct(range(1000), range(1000), range(1000))", "1,000,000 elements"),
        ('split("", format("%2000000s", ""))', "1,000,000 elements"),
        ('format("%9999999999s", "")', "characters in a string"),
        ('format("%.9999999999d", 1)', "characters in a string"),
        ('format("%.999999f", 1)', "digits"),
        ('formatlist("%9000000d", range(1000))', "characters in a string"),
        ('indent(9999999999, "\\n")', "characters in a string"),
        ('join(format("%9000000s", ""), range(1000))', "characters in a string"),
        ('replace(format("%9000s", ""), " ", format("%90000s", ""))', "characters in a string"),
        ('replace(format("%9000s", ""), "/ /", format("%90000s", ""))', "characters in a string"),
        ('jsondecode(replace(format("[%2000000s1]", ""), " ", "[],"))', "1,000,000 elements"),
        ('jsonencode(replace(format("%20000000s", ""), " ", "<"))', "characters in a string"),
        ('urlencode(replace(format("%20000000s", ""), " ", "é"))', "characters in a string"),
        ("jsonencode(long)", "characters in a string"),
        ("yamlencode(long)", "characters in a string"),
        ('parseint(format("%099999d", 1), 10)', "digits"),
        ('jsondecode("1e999999999")', "digits"),
        ('yamldecode("1e999999999")', "digits"),
        ('jsondecode(replace(format("%99999s", ""), " ", "["))', "200 levels"),
        ('yamldecode(replace(format("%99999s", ""), " ", "["))', "200 levels"),
        ('templatestring("$${templatestring(t, { t = t })}", { t = "$${templatestring(t, { t = t })}" })', "templates"),
    ],
)
def test_a_result_past_a_limit_is_refused(value_of, expression, limit):
    with pytest.raises(LimitError, match=limit):
        value_of(expression, long=["a" * 9_000_000] * 1000)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (alias_bomb("x", 9), "1,000,000 elements"),
        (alias_bomb("x" * 100_000, 4), "characters in a string"),
        ("&a [*a]", "200 levels"),
        ("- &a0 []\n" + "".join(f"- &a{level + 1} [*a{level}]\n" for level in range(MAX_NESTING)), "200 levels"),
    ],
    ids=["elements", "characters", "cycle", "depth"],
)
def test_yaml_aliases_count_as_what_they_stand_for(value_of, text, limit):
    with pytest.raises(LimitError, match=limit):
        list(limited_events(text))
    with pytest.raises(LimitError, match=limit):
        value_of("yamldecode(text)", text=text)


def test_an_alias_is_as_deep_as_its_own_anchor_and_not_as_its_neighbours():
    def nested(levels, inner=""):
        return "[" * levels + inner + "]" * levels

    def aliased_under(levels):
        return f"[{nested(150)}, &a [{nested(9)}, []], {nested(levels, '*a')}]"

    assert list(limited_events(aliased_under(MAX_NESTING - 11)))
    with pytest.raises(LimitError, match="200 levels"):
        list(limited_events(aliased_under(MAX_NESTING - 10)))


@pytest.mark.parametrize("language", ["json", "yaml"])
def test_nesting_up_to_the_limit_is_read_and_written(value_of, language):
    text = "[" * MAX_NESTING + "]" * MAX_NESTING
    assert value_of(f"jsonencode({language}decode({language}encode({language}decode(text))))", text=text) == text
    with pytest.raises(LimitError):
        value_of(f"{language}decode(text)", text=f"[{text}]")


def test_a_gzip_bomb_is_refused(value_of):
    bomb = gzip.compress(bytes(MAX_STRING_LENGTH // 16)) * 1000
    with pytest.raises(LimitError, match="characters in a string"):
        value_of("base64gunzip(bomb)", bomb=base64.b64encode(bomb).decode())


def test_a_template_that_includes_itself_is_refused_even_inside_try(value_of, tmp_path):
    (tmp_path / "loop").write_text('${try(templatefile("loop", {}), templatefile("loop", {}), "")}')
    with pytest.raises(LimitError, match="include itself") as caught:
        value_of('templatefile("loop", {})', folder=tmp_path)
    assert caught.value.diagnostics[0].span.source.name == "loop"


def test_a_file_past_the_limit_can_be_hashed_but_not_read(value_of, tmp_path):
    (tmp_path / "big").write_bytes(bytes(MAX_FILE_BYTES + 1))
    assert len(value_of('filemd5("big")', folder=tmp_path)) == 32
    with pytest.raises(LimitError, match="16 MiB"):
        value_of('file("big")', folder=tmp_path)
