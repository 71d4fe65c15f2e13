"""`fmt`, beside OpenTofu's."""

import pytest

FILES = {
    "main.tf": b'locals {\na=1\n  bee = "${var.x}"\n}',
    "clean.tf": b"locals {}\n",
    "windows.tf": b"\xef\xbb\xbflocals {\r\n\ta=1\r\n}\r\n",
    "é x.tfvars": b"a=1\n",
    "notes.txt": b"a=1\n",
    "sub/more.tf": b"locals   {}\n",
    ".hidden/skipped.tf": b"locals   {}\n",
}


def written(folder):
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-recursive",
        "-check",
        "-check clean.tf",
        "-list=false",
        "-write=false sub main.tf",
        "-diff sub",
        "notes.txt",
    ],
)
def test_it_prints_writes_and_exits_as_opentofu_does(flags, offline_cli, tofu, tmp_path):
    ours, theirs = written(tmp_path / "ours"), written(tmp_path / "theirs")
    expected = tofu(theirs, "fmt", *flags.split(), check=False)
    assert offline_cli(ours, "fmt", *flags.split())[:2] == expected[:2]
    assert [(ours / name).read_bytes() for name in FILES] == [(theirs / name).read_bytes() for name in FILES]


def test_standard_input(offline_cli, tmp_path):
    assert offline_cli(tmp_path, "fmt", "-", stdin="a=1\n")[:2] == (0, "a = 1\n")
    assert offline_cli(tmp_path, "fmt", "-check", "-", stdin="a=1\n")[:2] == (3, "")


def test_a_broken_file_stays_and_the_rest_keep_their_modes_and_links(offline_cli, tmp_path):
    (tmp_path / "a.tf").write_text("locals {")
    (tmp_path / "target").write_text("locals   {}\n")
    (tmp_path / "target").chmod(0o664)
    (tmp_path / "b.tf").symlink_to("target")
    result = offline_cli(tmp_path, "fmt")
    assert (result.code, result.out, "a.tf:1" in result.err) == (2, "b.tf\n", True)
    assert [(tmp_path / name).read_text() for name in ("a.tf", "target")] == ["locals {", "locals {}\n"]
    assert (tmp_path / "target").stat().st_mode & 0o777 == 0o664
