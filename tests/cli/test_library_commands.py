"""`library list`, `show` and `copy`."""

import pytest

from hclk8s.cli import main
from hclk8s.config.loader import LIBRARY

NAMES = sorted(path.name for path in LIBRARY.iterdir() if path.is_dir() and not path.name.startswith("_"))


def test_list_has_every_module_and_nothing_internal(capsys):
    assert main.run(["library", "list"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines() if line[0] != " "] == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_module_can_be_read_and_its_copy_stands_alone(name, capsys, tmp_path):
    assert main.run(["library", "show", name]) == 0
    assert "required" in capsys.readouterr().out
    assert main.run(["library", "copy", name, str(tmp_path / "copy")]) == 0
    assert main.run([f"-chdir={tmp_path / 'copy'}", "validate"]) == 0, capsys.readouterr().err


def test_a_copy_renders_the_same_and_is_never_overwritten(offline_cli, tmp_path):
    def rendered(source):
        (tmp_path / "main.tf").write_text(f'module "a" {{\n source = "{source}"\n name = "a"\n image = "a:1"\n}}\n')
        return offline_cli(tmp_path, "render").checked().out

    assert '"./modules/web"' in offline_cli(tmp_path, "library", "copy", "deployment", "modules/web").checked().out
    assert rendered("./modules/web") == rendered("hclk8s/deployment") != ""
    assert "not empty" in offline_cli(tmp_path, "library", "copy", "job", "modules/web").err
    assert 'Did you mean "job"' in offline_cli(tmp_path, "library", "show", "jobs").err
