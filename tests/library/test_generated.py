"""The library's files: current, formatted, and each module whole in its own folder."""

import runpy
from pathlib import Path

import pytest

from hclk8s.config.loader import LIBRARY
from hclk8s.hcl.parser import parse_file, read_source
from tests.support.commands import run

ROOT = Path(__file__).parents[2]
MODULES = sorted(path.parent for path in LIBRARY.glob("*/main.tf"))


def test_generated_parts_are_current():
    files = runpy.run_path(str(ROOT / "scripts" / "generate_library.py"))["generated_files"]()
    stale = [str(path) for path, text in files.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run scripts/generate_library.py"


def test_opentofu_would_reformat_nothing(tofu):
    run([tofu.program, "fmt", "-check", "-recursive", LIBRARY, "examples", "tests/library"], folder=ROOT).checked()


def test_every_module_is_applied_by_a_test():
    text = (Path(__file__).parent / "every_module" / "main.tf").read_text()
    assert len(MODULES) == 15
    assert [module.name for module in MODULES if f'"hclk8s/{module.name}"' not in text] == []


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.name)
def test_a_module_is_described_and_needs_no_other(module):
    assert (module / "main.tf").read_text().startswith(("# A ", "# An "))
    for path in module.glob("*.tf"):
        for block in parse_file(read_source(path, path.name)).blocks:
            assert block.type != "module"
            if block.type == "variable":
                assert {"type", "description"} <= block.body.attributes.keys(), block.labels
