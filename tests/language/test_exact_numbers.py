"""Numbers keep every digit in JSON output, and a change in any digit is a change."""

import sys

import pytest

from hclk8s.cli.json_views.values import masked
from hclk8s.hcl.numbers import parse_number
from hclk8s.hcl.plain import write_exact
from tests.support.commands import environment, run

LONG = "0.12345678901234567890123"
TEXT = f"""
variable "n" {{ default = {LONG} }}
resource "terraform_data" "a" {{ input = var.n }}
output "n" {{ value = {{ deep = [var.n] }} }}
"""


@pytest.mark.parametrize(
    "text", [LONG, "-1.5", "9007199254740993", "123456789012345678901234567890.5", "1" + "0" * 400, f"0.{'0' * 400}1"]
)
def test_a_number_is_written_as_it_was_read(text):
    assert write_exact(masked({"a": [parse_number(text), "b"]})) == f'{{"a": [{text}, "b"]}}'


def test_a_change_in_the_last_digit_is_planned(folder):
    folder.write(TEXT).settle()
    plan = folder.edit(LONG, LONG[:-1] + "4").plan()
    assert [each.action for each in (*plan.changes, *plan.outputs)] == ["update", "update"]


def test_every_json_output_has_every_digit(tmp_path):
    def printed(*words):
        return run([sys.executable, "-m", "hclk8s", *words], folder=tmp_path, env=environment({})).checked().out

    (tmp_path / "main.tf").write_text(TEXT)
    printed("plan", "-out=plan")
    for words in ("show -json plan", "apply -json plan", "output -json", "output -json n", "show -json"):
        text = printed(*words.split())
        assert text.count(LONG) == text.count(LONG[:12]) > 0, words
