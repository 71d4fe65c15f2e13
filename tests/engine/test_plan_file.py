import gzip
import io
import zipfile

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.operations.project import Project
from hclk8s.operations.runs.plan_file import load_plan


def zipped(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, "text")
    return content.getvalue()


def save_over(folder, content):
    (folder / "main.tf").write_text('resource "terraform_data" "a" {}')
    (folder / "out").write_bytes(content)
    with Project(folder) as project:
        project.save_plan(project.plan(), folder / "out")


OTHER_FILES = {
    "gzip": gzip.compress(b"a dump"),
    "gzipped JSON": gzip.compress(b'{"format":"other"}'),
    "cut gzip": b"\x1f\x8b",
    "zip": zipped("a.txt"),
    "text": b"PKI notes",
}


@pytest.mark.parametrize("name", OTHER_FILES)
def test_a_plan_is_not_saved_over_another_kind_of_file(tmp_path, name):
    with pytest.raises(DiagnosticError, match="is not a plan"):
        save_over(tmp_path, OTHER_FILES[name])
    assert (tmp_path / "out").read_bytes() == OTHER_FILES[name]


def test_a_plan_is_saved_over_an_empty_file_or_a_plan(tmp_path):
    save_over(tmp_path, b"")
    for content in ((tmp_path / "out").read_bytes(), zipped("tfplan", "tfstate", "tfconfig/modules.json")):
        save_over(tmp_path, content)
        assert load_plan(tmp_path / "out").counts.added == 1
