import json
import re
from pathlib import Path

import pytest

from hclk8s.config.addresses import format_key
from hclk8s.hcl.diagnostics import DiagnosticError
from tests.config.folders import load, write
from tests.engine.language.walking import walk


def read_cases():
    _, *parts = re.split(r"^== (.+)\n", Path(__file__).with_name("cases.txt").read_text(), flags=re.MULTILINE)
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        header = re.match(r"((outputs|instances|error): .*\n)+", text)[0]
        expected = dict(line.split(": ", 1) for line in header.splitlines())
        yield pytest.param(expected, text.removeprefix(header), id=name)


every_case = pytest.mark.parametrize(("expected", "files"), list(read_cases()))


@every_case
def test_hclk8s_gives(expected, files, tmp_path):
    if "error" in expected:
        with pytest.raises(DiagnosticError, match=re.escape(expected["error"])) as raised:
            walk(load(tmp_path, files))
        assert all(each.span for each in raised.value.diagnostics)
        return
    result = walk(load(tmp_path, files))
    assert result.outputs == json.loads(expected["outputs"])
    assert sorted(result.instances) == expected.get("instances", "").split()
    walk(load(tmp_path, files), validating=True, publish=False)


@every_case
def test_opentofu_gives(expected, files, tmp_path, tofu):
    write(tmp_path, files)
    (tmp_path / ".terraform").mkdir()  # only a folder with modules needs init, which may be what fails
    result = tofu(tmp_path, "init", check=False) if "source" in files else None
    if result is None or result.code == 0:
        result = tofu(tmp_path, "apply", "-auto-approve", check=False)
    assert result.code == int("error" in expected), result.err
    if "error" not in expected:
        state = json.loads((tmp_path / "terraform.tfstate").read_text())
        assert {name: each["value"] for name, each in state["outputs"].items()} == json.loads(expected["outputs"])
        instances = [
            f"{each.get('module', '')}.{each['type']}.{each['name']}{format_key(instance.get('index_key'))}".lstrip(".")
            for each in state["resources"]
            for instance in each["instances"]
        ]
        assert sorted(instances) == expected.get("instances", "").split()
