"""Patches, manifests, credentials and data sources: the types that cases.yaml cannot describe."""

import base64
import json
import re

import pytest

from tests.parity.cases import RESOURCES
from tests.parity.lives import CONFIGURATIONS, differences, key_of, stages_of
from tests.support.certificates import certificate_request, subject_of

#: The provider cannot run these on today's API. tests/provider runs ours.
GONE = {"kubernetes_certificate_signing_request", "data.kubernetes_ingress"}
#: docs/differences.md says why.
READ_OTHERWISE = {
    "data.kubernetes_mutating_webhook_configuration_v1.webhook.0.namespace_selector",
    "data.kubernetes_mutating_webhook_configuration_v1.webhook.0.object_selector",
    "data.kubernetes_nodes.id",
    "data.kubernetes_service.spec.0.allocate_load_balancer_node_ports",
    "data.kubernetes_service_v1.spec.0.allocate_load_balancer_node_ports",
}
CLUSTER_SCOPED = re.compile("namespace|persistent_volume_v1|storage_class|webhook")
QUERIES = {
    "kubernetes_all_namespaces": "",
    "kubernetes_server_version": "",
    "kubernetes_nodes": 'metadata { labels = { pool = "NS" } }',
    "kubernetes_resource": 'api_version = "v1"\nkind = "Service"\nmetadata {\nname = "web"\nnamespace = "NS"\n}',
    "kubernetes_resources": 'api_version = "v1"\nkind = "ConfigMap"\nnamespace = "NS"\nlabel_selector = "theirs"',
}


@pytest.fixture
def namespace(unmade_namespace):
    return unmade_namespace


def stub(api_version, kind, name, namespace):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}


def object_differences(theirs, ours):
    """By stage, kind and path. Neither tool may have failed, and ours must have settled."""
    assert not theirs.failures, theirs.failures[0]
    assert not ours.failures, ours.failures[0]
    assert not any(ours.standing.values()), "\n".join(ours.standing.values())
    found = {}
    for stage, objects in theirs.objects.items():
        assert objects.keys() == ours.objects[stage].keys(), stage
        for key, api_object in objects.items():
            found |= {
                (stage, key[0], path): pair for path, pair in differences(api_object, ours.objects[stage][key]).items()
            }
    return found


def test_every_resource_type_is_compared(schemas):
    written = "".join(path.read_text(encoding="utf-8") for path in CONFIGURATIONS.glob("*.tf"))
    compared = {*re.findall(r'^resource "(\w+)"', written, re.MULTILINE), *(each.type for each in RESOURCES)}
    assert schemas["resource_schemas"].keys() - compared <= GONE


def test_patches(quiet_peers, namespace, existing):
    patched = [each for each in existing if each["kind"] in ("ConfigMap", "Secret", "Deployment", "Node")]
    stages, text = stages_of("patches.tf", namespace), "\n".join(map(json.dumps, patched))
    theirs = quiet_peers.live("tofu", stages, patched)
    quiet_peers.kubectl("replace", "--force", "--filename=-", stdin=text)
    ours = quiet_peers.live("hclk8s", stages, patched)
    for stage, objects in ours.objects.items():
        # The provider wipes the taints of others.
        spec = objects[key_of(patched[-1])]["spec"]
        first, second, *own = spec.pop("taints")
        assert (first["key"], second["key"]) == ("theirs", "node.kubernetes.io/not-ready"), stage
        spec |= {"taints": own} if own else {}
    assert object_differences(theirs, ours) == {}
    assert ours.objects["update"][key_of(patched[0])]["data"] == {"theirs": "é", "a": "changed"}
    assert ours.outputs == theirs.outputs


def test_manifests(quiet_peers, namespace):
    quiet_peers.kubectl("create", "namespace", namespace)
    stubs = [stub("v1", "ConfigMap", "manifest", namespace), stub("apps/v1", "Deployment", "manifest", namespace)]
    theirs, ours = (quiet_peers.live(tool, stages_of("manifests.tf", namespace), stubs) for tool in ("tofu", "hclk8s"))
    assert object_differences(theirs, ours) == {}
    assert [len(each) for each in ours.objects.values()] == [2, 2, 0]
    assert ours.outputs == theirs.outputs


def meaning_of(outputs):
    """The outputs, with what each credential says in place of its text."""
    tokens = []
    for each in outputs["tokens"]:
        claims = json.loads(base64.urlsafe_b64decode(each["token"].split(".")[1] + "=="))
        tokens.append((each["id"], each["spec"], claims["sub"], claims["aud"], claims["exp"] - claims["iat"]))
    return outputs | {"tokens": tokens, "certificate": subject_of(outputs["certificate"])}


def test_credentials(peers, namespace):
    stages = stages_of("credentials.tf", namespace, f"request = {json.dumps(certificate_request('web'))}")
    stubs = [stub("v1", "ServiceAccount", "default", f"{namespace}-{each}") for each in ("minimal", "rich")]
    stubs.append(stub("certificates.k8s.io/v1", "CertificateSigningRequest", namespace, None))
    theirs, ours = (peers.live(tool, stages, stubs) for tool in ("tofu", "hclk8s"))
    assert object_differences(theirs, ours) == {}
    assert [len(each) for each in ours.objects.values()] == [2, 2, 0]
    for stage in stages:
        assert differences(meaning_of(theirs.outputs[stage]), meaning_of(ours.outputs[stage])) == {}


def unmatched(theirs, ours, path):
    """Where we read something else than the provider. We have more attributes, and an empty value for its null."""
    if isinstance(theirs, dict) and isinstance(ours, dict) and theirs:
        for name, value in theirs.items():
            yield from unmatched(value, ours.get(name, "no such attribute"), f"{path}.{name}")
    elif isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        for index, pair in enumerate(zip(theirs, ours, strict=True)):
            yield from unmatched(*pair, f"{path}.{index}")
    elif theirs != ours and (theirs is not None or ours):
        yield path, (theirs, ours)


def test_data_sources(quiet_peers, namespace, existing, schemas):
    names, text = [name for name in schemas["data_source_schemas"] if f"data.{name}" not in GONE], ""
    for name in names:
        place = 'name = "NS"' if CLUSTER_SCOPED.search(name) else 'name = "web"\nnamespace = "NS"'
        body = QUERIES.get(name, f"metadata {{\n{place}\n}}").replace("NS", namespace)
        text += f'data "{name}" "it" {{\n{body}\n}}\noutput "{name}" {{\nvalue = data.{name}.it\nsensitive = true\n}}\n'
    theirs, ours = (quiet_peers.live(tool, {"read": text}, []) for tool in ("tofu", "hclk8s"))
    assert object_differences(theirs, ours) == {}
    assert list(theirs.outputs["read"]) == sorted(names)
    found = dict(unmatched(theirs.outputs["read"], ours.outputs["read"], "data"))
    assert found.keys() == READ_OTHERWISE, "\n".join(f"{path} is {pair}" for path, pair in found.items())
