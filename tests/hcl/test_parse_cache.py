import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hclk8s
from hclk8s.hcl.diagnostics import Source
from hclk8s.hcl.native.grammar import parse_body
from hclk8s.hcl.parser import parse_file

SOURCE = Source("main.tf", 'a "b" {\n  c = [for d in e.f : "${d}-x" if d > 1.5]\n}\n')


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    parse_body(SOURCE)  # Loads the grammar first, so that the folder holds only trees.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "hclk8s" / "syntax"


def test_a_hit_gives_the_same_tree_from_a_private_file(folder):
    assert parse_file(SOURCE) == parse_body(SOURCE)
    assert repr(parse_file(SOURCE)) == repr(parse_body(SOURCE))
    assert [each.stat().st_mode & 0o777 for each in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_other_content_or_another_name_is_another_entry():
    for source in (SOURCE, Source("other.tf", SOURCE.text), Source("main.tf", SOURCE.text.replace("-x", "-y"))):
        assert parse_file(source) == parse_body(source)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:-9], lambda old: old.replace(b"-x", b"-y")])
def test_a_damaged_entry_is_replaced(damage, folder):
    parse_file(SOURCE)
    (entry,) = folder.iterdir()
    damaged = damage(entry.read_bytes())
    entry.write_bytes(damaged)
    assert parse_file(SOURCE) == parse_body(SOURCE)
    assert entry.read_bytes() != damaged


def test_a_cache_that_cannot_be_made_is_no_obstacle(tmp_path):
    (tmp_path / "hclk8s").touch()
    assert parse_file(SOURCE) == parse_body(SOURCE)


def test_only_a_change_to_the_parser_makes_a_later_run_parse_again(tmp_path):
    copy = tmp_path / "copy" / "hclk8s"
    for name in ("hcl", "base"):
        shutil.copytree(Path(hclk8s.__file__).with_name(name), copy / name)
    (copy / "__init__.py").touch()
    script = (
        "import sys; from hclk8s.hcl import parser as p; p.parse_file(p.Source('a', '')); print('lark' in sys.modules)"
    )

    def parses():
        return subprocess.check_output([sys.executable, "-c", script], cwd=copy.parent, text=True) == "True\n"

    assert [parses(), parses()] == [True, False]
    with (copy / "hcl" / "native" / "builder.py").open("a") as builder:
        builder.write("# changed\n")
    assert parses()
