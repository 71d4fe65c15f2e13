import subprocess
import sys
from pathlib import Path

import pytest

from hclk8s.hcl.calls import Function
from hclk8s.hcl.functions.console import CONSOLE_FUNCTIONS
from hclk8s.hcl.functions.table import standard_functions

# From `tofu metadata functions -json`, less the `core::` twin of each.
NAMES = set((Path(__file__).parent / "names.txt").read_text().split())


def test_every_function_of_opentofu_exists_under_both_names(value_of):
    table = standard_functions(Path(), applying=False, plan_time="")
    assert {name for name in table if "::" not in name and not name.startswith("assume")} == NAMES - {"try", "can"}
    for name in table:
        assert isinstance(table[name], Function)
        assert "::" in name or isinstance(table[f"core::{name}"], Function)
    assert value_of("[try(1), can(1), core::try(1), core::can(1)]") == [1, True, 1, True]
    assert "nothing" not in table


def test_common_functions_import_no_heavy_library():
    program = """
import sys, pathlib
from hclk8s.hcl.functions.table import standard_functions
table = standard_functions(pathlib.Path(), applying=False, plan_time="")
for name, *arguments in [("length", "a"), ("format", "%5s", "a"), ("replace", "a", "a", "b"), ("sha256", "a")]:
    table[name].call(arguments)
print(sorted({"yaml", "regex", "re2", "cryptography", "bcrypt", "lark"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("expression", "printed"),
    [
        ('type(sensitive(tolist(["a"])))', "list(string)"),
        ("type([1, {}, [], null])", "tuple([\n    number,\n    object({}),\n    tuple([]),\n    dynamic,\n])"),
        ("type(tomap({ a = toset([{ b = 1 }]) }))", "map(set(\n    object({\n        b: number,\n    }),\n))"),
    ],
)
def test_type_in_the_console(value_of, expression, printed):
    assert value_of(expression, extra=CONSOLE_FUNCTIONS) == printed
