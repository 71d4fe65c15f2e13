"""Files as people really save them give the clean file's result, or a message that names the cause."""

import pytest
import yaml

MAIN = """\
# Réglages
variable "greeting" {
  type = string
}

resource "kubernetes_config_map_v1" "menu" {
  metadata {
    name = "menu"
  }
  data = { greeting = var.greeting, dish = local.dish }
}
"""
CONFIGURATION = {
    "main.tf": MAIN,
    "dishes.tf.json": '{\n  "locals": {"dish": "crêpe"}\n}\n',
    "terraform.tfvars": '# Réglages\ngreeting = "à tous"\n',
}
MANIFEST = "---\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: menu\ndata:\n  dish: crêpe\n---\n"
ASCII_LOCALE = {"LC_ALL": "C"}


def as_on_windows(text):
    """With a byte order mark, CRLF and no last newline."""
    return text.rstrip("\n").replace("\n", "\r\n").encode("utf-8-sig")


@pytest.fixture
def place(tmp_path):
    place = tmp_path / "mes données (copie 2)"
    place.mkdir()
    for name, text in CONFIGURATION.items():
        (place / name).write_bytes(as_on_windows(text.replace("  ", "\t")))
    return place


def rendered_data(offline_cli, place):
    return yaml.safe_load(offline_cli(place, "render", env=ASCII_LOCALE).checked().out)["data"]


def test_a_configuration_from_windows_reads_as_a_clean_one(offline_cli, place):
    assert rendered_data(offline_cli, place) == {"greeting": "à tous", "dish": "crêpe"}


def test_a_heredoc_keeps_its_line_endings_as_in_terraform(offline_cli, place):
    (place / "terraform.tfvars").write_bytes(b"greeting = <<-EOT\r\n  one\r\n  two\r\nEOT\r\n")
    assert rendered_data(offline_cli, place)["greeting"] == "one\r\ntwo\r\n"


@pytest.mark.parametrize("name", ["main.tf", "terraform.tfvars"])
def test_a_comment_does_not_hide_a_file_whose_lines_end_in_carriage_returns(offline_cli, place, name):
    (place / name).write_bytes(CONFIGURATION[name].replace("\n", "\r").encode())
    result = offline_cli(place, "render")
    assert result.code == 1
    assert name in result.err and "carriage return" in result.err


def test_that_refusal_shows_no_secret(offline_cli, place):
    (place / "keys.tf").write_bytes(b'# Keys\rlocals {\r  password = "hunter2"\r}\r')
    result = offline_cli(place, "render")
    assert "carriage return" in result.err and "hunter2" not in result.err


@pytest.mark.parametrize(
    ("name", "encoding", "cause"), [("terraform.tfvars", "utf-16", "UTF-16"), ("dishes.tf.json", "cp1252", "Line 2")]
)
def test_another_encoding_is_named(offline_cli, place, name, encoding, cause):
    (place / name).write_bytes(CONFIGURATION[name].encode(encoding))
    result = offline_cli(place, "render")
    assert result.code == 1
    assert name in result.err and cause in result.err


def test_yaml_from_windows_converts_as_a_clean_file_does(offline_cli, place):
    (place / "menu.yaml").write_bytes(as_on_windows(MANIFEST))
    converted = offline_cli(place, "convert", "menu.yaml", env=ASCII_LOCALE).checked().out
    assert 'dish = "crêpe"' in converted
    assert converted == offline_cli(place, "convert", "-", stdin=MANIFEST).checked().out


def test_a_kubeconfig_from_windows_reaches_its_cluster(offline_cli, place, kubeconfig):
    saved = place / "clés"
    saved.write_bytes(as_on_windows(f"# Réglages\n---\n{kubeconfig.read_text()}"))
    planned = offline_cli(place, "plan", env={"KUBECONFIG": saved, **ASCII_LOCALE}).checked()
    assert "1 to add" in planned.out
