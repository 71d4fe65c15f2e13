"""Quoted source never shows a secret, wherever a diagnostic points and however the file is broken."""

import json

import pytest

from hclk8s.cli.views.snippets import snippet_of
from hclk8s.hcl.diagnostics import Source, Span

SECRET = 'resource "kubernetes_secret_v1" "s" {\n  metadata {\n    name = "db"\n  }\n  %s\n}\n'
CONFIG_MAP = 'resource "kubernetes_config_map" "c" {\n  data = { mode = "visible" }\n}\n'
IN_A_SECRET = [
    'data = { a = "hunter2" }',
    'data = {\n    name = "hunter2"\n    type = "hunter2"\n  }',
    'data = { a = base64encode("hunter2"), "b.c" : "x${upper("hunter2")}" }',
    'data = { a = "hunter2 }',
    "data = { a = 'hunter2' }",
    "data = { a = \u201chunter2\u201d }",
    "data = { a = hunter2 }",
    "data = { a = 20240229 }",
    'data = { a = "x"hunter2"y" }',
    'data = { a = "x\\qhunter2" }',
    'data = { a = "x${hunter2" }',
    'data = { a = "x$${hunter2}" }',
    'data = { a = "-----BEGIN\nhunter2==\nhunter2=\n-----END" }',
    'data = { a = var.x ? "hunter2" : "hunter2" }',
    'data = { a = (\n var.x ?\n "hunter2" :\n "hunter2") }',
    'data = { for k in var.l : k => var.x ?\n "hunter2" : "hunter2" }',
    'data = { for k in ["a"] : k => "hunter2" }',
    'data = { "hunter2" }',
    'data   a = "hunter2" }',
    'data {\n a = "hunter2"\n }',
    '}\n}\n data = { a = "hunter2" }',
    'data = {\n a = <<-EOT\nresource "x" "y" {\n b = hunter2\n EOT\n }',
    "data = {\n a = <<EOT\n hunter2: hunter2\n",
    '# was "hunter2"\n  /* hunter2\n hunter2 */',
    'binary_data = { a = "hunter2" }\n  data_wo = { a = "hunter2" }',
]
FILES = [
    *(("main.tf", CONFIG_MAP + SECRET % body) for body in IN_A_SECRET),
    ("main.tf", 'resource kubernetes_secret s\n  data = { a = "hunter2" }\n}'),
    ("main.tf", 'resource "kubernetes_secret" {\n  data = { a = "hunter2" }\n}'),
    ("main.tf", 'resorce "kubernetes_secret" "s" {\n  data = { a = "hunter2" }\n}'),
    ("main.tf", 'variable "v" {\n  default = { name = "hunter2" }\n  sensitive = true\n}'),
    ("main.tf", 'variable "v" {\n  ephemeral = "true"\n  default = "hunter2"\n}'),
    ("main.tf", 'variable "db_password" {\n  default = "hunter2"\n}'),
    ("main.tf", 'output "o" {\n  value = "hunter2"\n  sensitive = true\n}'),
    ("main.tf", 'locals {\n  a = sensitive("hunter2")\n  db_password = "hunter2"\n}'),
    ("main.tf", 'module "m" {\n  source = "git::https://me:hunter2@127.0.0.1/m.git"\n}'),
    ("main.tf", 'module "m" {\n  source = "git::https://me:a/hunter2@127.0.0.1/m.git"\n}'),
    ("main.tf", 'module "m" {\n  source = "git::https://hunter2@127.0.0.1/m.git"\n}'),
    ("main.tf", 'module "m" {\n  source = "https://127.0.0.1/m.zip?private_token=hunter2"\n}'),
    ("main.tf", 'module "m" {\n  source = "https://127.0.0.1/m.zip?a=b&X-Amz-Signature=hunter2"\n}'),
    ("main.tf", 'module "m" {\n  data = { name = "hunter2" }\n  source = "hclk8s/secret"\n}'),
    ("main.tf", 'module "m" {\n  source = "./modules/secret"\n  ssh_key = "hunter2"\n}'),
    ("main.tf.json", '{"module": {"m": {"source": "hclk8s/secret", "tls": {"key": "hunter2"}}}}'),
    ("main.tf", CONFIG_MAP + 'provider "kubernetes" {\n token = "hunter2"\n exec {\n args = ["hunter2"]\n }\n}'),
    ("main.tf", 'terraform {\n  backend "kubernetes" {\n    client_certificate = "hunter2"\n  }\n}'),
    (
        "main.tf",
        'resource "kubernetes_manifest" "m" {\n manifest = {\n data = { a = "hunter2" }\n "kind" = "Secret" }}',
    ),
    ("main.tf", 'resource "kubectl_manifest" "m" {\n yaml_body = <<Y\nkind: Secret\ndata:\n a: hunter2\nY\n}'),
    ("main.tf", 'resource "kubectl_manifest" "m" {\n yaml_body = "data: {a: hunter2}\\nkind: Secret"\n}'),
    ("main.tf", 'resource "kubernetes_secret_v1_data" "s" {\n  data = { a = "hunter2" }\n}'),
    ("main.tf.json", '{"resource": {"kubernetes_secret": {"s": {"data": {"name": "hunter2", "b": 20240229}}}}}'),
    ("main.tf.json", '{"resource": [{"kubernetes_secret": [{"s": [{"data": {"a": "hunter2"}}]}]}]}'),
    ("main.tf.json", '{"resource": {"kubernetes_secret": "s": {"data": {"a": "hunter2"}}}}}'),
    ("main.tf.json", json.dumps({"variable": {"v": {"default": "hunter2", "sensitive": True}}}, indent=2)),
    ("main.tf.json", json.dumps({"provider": {"kubernetes": [{"username": "hunter2"}]}}, indent=2)),
    ("terraform.tfvars", 'name = "hunter2"\nb = ["hunter2", 20240229]\nc = "${hunter2}'),
    ("prod.vars", 'a = "hunter2"'),
    ("a.auto.tfvars.json", '{"a": "hunter2"}'),
    ("secret.yaml.tftpl", "a: hunter2\nb: ${oops}"),
    ("-backend-config=token", "hunter2"),
]


def quoted(name, text, start, length=1):
    return "".join(snippet_of(Span(Source(name, text), start, start + length)))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "text"), FILES)
def test_no_place_in_the_file_quotes_the_secret(name, text, newline):
    text = text.replace("\n", newline)
    for start in range(len(text) + 1):
        line = quoted(name, text, start)
        assert "hunter" not in line
        assert "2024" not in line


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SECRET % 'data = { a = "x" }' + CONFIG_MAP, '  data = { mode = "visible" }'),
        (SECRET % "", '    name = "db"'),
        ('module "m" {\n  source = "hclk8s/secret"\n}', '  source = "hclk8s/secret"'),
        ('module "m" {\n  source = "git::ssh://git@h:22/m?ref=a@1"\n}', '  source = "git::ssh://git@h:22/m?ref=a@1"'),
        (SECRET % 'data = { a = var.typo, b = "x${local.y}z" }', '  data = { a = var.typo, b = "***${local.y}***" }'),
        (SECRET % 'dta = { a = file("a-long-name") }', '  dta = { a = file("***") }'),
        ('variable "v" {\n  sensitive = false\n  default = "visible"\n}', '  default = "visible"'),
    ],
)
def test_the_rest_stays_readable(text, expected):
    assert expected in {quoted("main.tf", text, start) for start in range(len(text))}


def test_json_masks_only_the_blocks_that_hold_secrets():
    resources = {"kubernetes_secret": {"s": {"data": {"a": "x"}}}, "kubernetes_config_map": {"c": {"data": {"a": "y"}}}}
    text = json.dumps({"resource": resources}, indent=1)
    assert quoted("main.tf.json", text, text.index('"x"')).strip() == '"a": "***"'
    assert quoted("main.tf.json", text, text.index('"y"')).strip() == '"a": "y"'


def test_the_place_is_found_after_a_mask():
    text = SECRET % 'data = { a = "a long secret", b = var.typo }'
    start = text.index("var.typo")
    assert snippet_of(Span(Source("main.tf", text), start, start + 8)) == (
        '  data = { a = "***", b = ',
        "var.typo",
        " }",
    )


def test_a_long_line_is_cut_around_the_place():
    text = "a" * 100 + " HERE " + "b" * 100
    before, within, after = snippet_of(Span(Source("main.tf", text), 101, 105), room=30)
    assert (before, within, after) == ("...aaaaaa ", "HERE", " bbbbbbbbbbbb...")
