"""Mistakes in code that is never run. Each verdict is the one that OpenTofu 1.11's validate gives."""

import json

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError, Severity

PRELUDE = 'variable "items" { default = [] }\nlocals { none = [] }\n'


def errors(folder):
    try:
        with folder.project() as project:
            found = project.validate()
    except DiagnosticError as failure:
        found = failure.diagnostics
    return [each.summary for each in found if each.severity is Severity.ERROR]


def provisioner(*lines, kind="local-exec"):
    return "\n".join([f'provisioner "{kind}" {{', *lines, "}\n"])


def dynamic(name, for_each, content):
    return f'dynamic "{name}" {{\n for_each = {for_each}\n content {{\n {content}\n }}\n}}\n'


def pod(inside):
    container = f'container {{\n name = "a"\n image = "a"\n {inside}\n}}'
    metadata = 'metadata {\n name = "a"\n namespace = "NS"\n}'
    return f'{PRELUDE}resource "kubernetes_pod_v1" "a" {{\n {metadata}\n spec {{\n {container}\n }}\n}}'


RUN = 'command = "true"'
UNDECLARED = "Reference to undeclared input variable"
ON_DESTROY = "Invalid reference from destroy provisioner"
LOST_HOST = "connection { host = var.missing }\n"
OTHER = 'name = "A"\n value = try(other.value, null)'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (provisioner("command = var.missing"), [UNDECLARED]),
        (provisioner(RUN, LOST_HOST), [UNDECLARED]),
        (LOST_HOST + provisioner(RUN), [UNDECLARED]),
        (LOST_HOST, []),
        ('connection { host = "a" }\n' + provisioner(RUN, 'connection { user = "b" }'), []),
        ("connection { bogus = 1 }\n" + provisioner(RUN), ["Unsupported argument", "Missing required argument"]),
        ("connection {}\nconnection {}", ["Duplicate connection block"]),
        (provisioner('command = "${self.id} ${terraform_data.a.id} ${length(var.items)}"'), []),
        (provisioner("command = each.key"), ['Invalid reference to "each"']),
        (provisioner("command = nothing(1)"), ["Call to unknown function"]),
        (provisioner(RUN, "bogus = 1"), ["Unsupported argument"]),
        (provisioner(), ["Missing required argument"]),
        (provisioner('inline = ["true"]', kind="remote-exec"), []),
        (provisioner(kind="local_exec"), ["Unknown provisioner"]),
        (provisioner(RUN, "when = later"), ['Invalid "when" keyword']),
        (provisioner(RUN, "on_failure = maybe"), ['Invalid "on_failure" keyword']),
        (provisioner('command = "${path.module}${self.id}"', 'when = "destroy"'), []),
        (provisioner("command = var.items", "when = destroy"), [ON_DESTROY]),
        ("for_each = {}\n" + provisioner("command = each.value", "when = destroy"), [ON_DESTROY]),
        ("count = 0\ninput = try(var.missing, null)", [UNDECLARED]),
        ("input = false ? var.missing : 1", [UNDECLARED]),
        ("input = [for each in [] : var.missing]", [UNDECLARED]),
    ],
)
def test_validate_checks_what_is_never_run(folder, body, expected):
    assert errors(folder.write(f'{PRELUDE}resource "terraform_data" "a" {{\n{body}\n}}')) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (("when = destroy", "command = self.id"), []),
        (("when = destroy", "command = var.missing"), [ON_DESTROY]),
        (("when = destroy",), ["Missing required argument"]),
        ((RUN,), ["Invalid provisioner"]),
    ],
)
def test_validate_checks_the_provisioners_of_a_removed_block(folder, lines, expected):
    assert errors(folder.write(f"removed {{\n from = terraform_data.a\n {provisioner(*lines)}}}")) == expected


@pytest.mark.parametrize(
    "inside",
    [
        dynamic("env", "[]", OTHER),
        dynamic("env", "local.none", "name = var.missing"),
        dynamic("env", "var.items", OTHER),
        dynamic("env", "[1]", 'name = "A"\n' + dynamic("value_from", "[]", "secret_key_ref { name = local.gone }")),
        dynamic(
            "env", "var.items", 'name = "A"\n' + dynamic("value_from", "[1]", "secret_key_ref { name = local.gone }")
        ),
    ],
)
def test_the_content_of_an_empty_dynamic_block_may_refer_to_anything(folder, inside):
    assert errors(folder.write(pod(inside))) == []
    assert folder.actions() == {"kubernetes_pod_v1.a": "create"}


@pytest.mark.parametrize("inside", [dynamic("env", "[1]", OTHER), dynamic("env", "other.value", 'name = "A"')])
def test_a_dynamic_block_that_is_used_may_not(folder, inside):
    assert errors(folder.write(pod(inside))) == ["Reference to undeclared resource"]
    assert "other.value is not declared" in folder.refusal()


@pytest.mark.parametrize(("items", "expected"), [([], []), ([1], [UNDECLARED])])
def test_a_dynamic_block_in_json_is_treated_alike(folder, items, expected):
    limit = {"limit": {"for_each": items, "content": {"type": "${var.missing}"}}}
    block = {"metadata": {"name": "a"}, "spec": {"dynamic": limit}}
    folder.write(json.dumps({"resource": {"kubernetes_limit_range_v1": {"a": block}}}), "main.tf.json")
    assert errors(folder) == expected
