"""Once a value has been sensitive in a field, the live value there is masked, whatever its name or position is now."""

import json

import pytest

from tests.engine.test_other_writers import env
from tests.support.blocks import config_map, deployment
from tests.support.clusters import eventually

SECRET = 'sensitive("hunter2")'


@pytest.fixture
def printed(folder, cli):
    """All that a plan prints, in every form."""

    def run():
        texts = [cli(folder.path, "plan", "-out=saved"), cli(folder.path, "show", "-json", "saved")]
        return "".join(each.checked().out + each.err for each in texts)

    return run


@pytest.mark.parametrize("later", [env(("NEW", 'sensitive("other")')), ""], ids=["renamed", "dropped"])
def test_a_rolled_back_value_is_masked(later, folder, by_hand, printed):
    folder.write(deployment(container=env(("OLD", SECRET)), extra="")).apply()
    folder.write(deployment(container=later, extra="")).apply()
    by_hand("rollout", "undo", "deployment/web")
    assert ("OLD" in (text := printed()), "hunter2" in text) == (True, False)
    folder.apply()
    assert "hunter2" not in folder.state_text


def test_a_value_that_was_moved_by_hand_is_masked(folder, by_hand, printed):
    folder.write(config_map(data=f'{{ a = {SECRET}, plain = "seen" }}')).apply()
    moved = {"data": {"a": None, "b": "hunter2"}, "metadata": {"annotations": {"note": "it is hunter2"}}}
    by_hand("patch", "configmap", "web", "-p", json.dumps(moved))
    assert ("seen" in (text := printed()), "hunter2" in text) == (True, False)


def test_a_servers_warning_does_not_quote_a_sensitive_value(folder, kubectl):
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps"]}]
    selector = {"matchLabels": {"kubernetes.io/metadata.name": folder.namespace}}
    check = {
        "expression": "!has(object.data) || !('a' in object.data)",
        "messageExpression": "'it is ' + object.data.a",
    }
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": folder.namespace}}
    policy = {"matchConstraints": {"resourceRules": rules, "namespaceSelector": selector}, "validations": [check]}
    kubectl.apply(
        head | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
        head
        | {
            "kind": "ValidatingAdmissionPolicyBinding",
            "spec": {"policyName": folder.namespace, "validationActions": ["Warn"]},
        },
    )
    folder.write(config_map(data=f"{{ a = {SECRET} }}"))
    assert "it is (sensitive value)" in eventually(folder.warnings)
    late = f'resource "terraform_data" "late" {{ input = {SECRET} }}\n'
    applied = folder.write(late + config_map(data="{ a = terraform_data.late.output }")).apply()
    assert "it is (sensitive value)" in str(applied.warnings[0])
