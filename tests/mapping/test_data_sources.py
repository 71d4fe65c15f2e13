import json

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.values import Marked, Unknown, sensitive
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.data_sources import QUERY_SOURCES

ACCOUNT = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: ${name}\n  namespace: n1"
POLICY = "# policy\napiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: b}"


class KubectlReader:
    def __init__(self, kubectl):
        self.kubectl = kubectl
        self.shape = Catalog().shape

    def get(self, api_version, kind, namespace, name):
        return self.kubectl.get("-n", namespace, kind, name)

    def list(self, api_version, kind, namespace, labels, fields):
        arguments = ("-n", namespace, kind, "-l", labels, "--field-selector", fields, "--show-managed-fields")
        return json.loads(self.kubectl("get", *arguments, "-o", "json"))["items"]

    def version(self):
        return json.loads(self.kubectl("get", "--raw", "/version"))


def read(name, arguments, reader=None, folder=None):
    values = QUERY_SOURCES[name].read(arguments, reader, folder)
    assert values.keys() == QUERY_SOURCES[name].unread(arguments).keys()
    return values


def test_queries_answer_as_in_the_provider(kubectl, tofu, namespace, tmp_path):
    for name in "abc":
        kubectl("-n", namespace, "create", "configmap", name, "--from-literal=k=v")
    kubectl("-n", namespace, "label", "configmap", "b", "c", "wanted=yes")
    maps = {"api_version": "v1", "kind": "ConfigMap"}
    queries = {
        "kubernetes_resource": ("object", maps | {"metadata": [{"name": "a", "namespace": namespace}]}),
        "kubernetes_resources": ("objects", maps | {"namespace": namespace, "label_selector": "wanted", "limit": 1}),
        "kubernetes_server_version": ("version", {}),
        "kubernetes_nodes": ("id", {"metadata": [{"labels": {"no": "such"}}]}),
    }
    configuration = {
        "data": {name: {"q": arguments} for name, (_, arguments) in queries.items()},
        "output": {name: {"value": f"${{data.{name}.q.{attribute}}}"} for name, (attribute, _) in queries.items()},
    }
    (tmp_path / "main.tf.json").write_text(json.dumps(configuration))
    tofu(tmp_path, "apply", "-auto-approve")
    theirs = {name: output["value"] for name, output in tofu(tmp_path, "output", "-json").json().items()}
    reader = KubectlReader(kubectl)
    assert {name: to_plain(read(name, given, reader)[wanted]) for name, (wanted, given) in queries.items()} == theirs


def test_nodes_namespaces_and_absent_objects(kubectl, namespace):
    reader = KubectlReader(kubectl)
    live = kubectl.get("nodes")["items"][0]
    node = read("kubernetes_nodes", {}, reader)["nodes"][0]
    assert node["metadata"][0]["name"] == live["metadata"]["name"]
    assert node["status"][0]["allocatable"] == live["status"]["allocatable"]
    assert node["spec"][0]["unschedulable"] is False
    assert namespace in read("kubernetes_all_namespaces", {}, reader)["namespaces"]
    assert read("kubectl_server_version", {}, reader)["version"] == reader.version()["gitVersion"]
    absent = {"api_version": "v1", "kind": "Pod", "metadata": [{"name": "none", "namespace": namespace}]}
    assert read("kubernetes_resource", absent, reader)["object"] is None
    assert isinstance(QUERY_SOURCES["kubernetes_resource"].unread(absent)["object"], Unknown)


def test_a_secret_that_is_read_is_sensitive(kubectl, namespace):
    kubectl.apply(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"k": "dg=="}}, args=["-n", namespace]
    )
    arguments = {"api_version": "v1", "kind": "Secret", "namespace": namespace}
    (secret,) = read("kubernetes_resources", arguments, KubectlReader(kubectl))["objects"]
    assert secret["data"] == {"k": sensitive("dg==")}
    assert "dg==" not in repr(secret)


def test_file_documents_keep_the_providers_keys():
    values = read("kubectl_file_documents", {"content": f"---\n{ACCOUNT}\n---\n# nothing\n---\n{POLICY}\n"})
    assert values["documents"] == [f"---\n{ACCOUNT}", POLICY]
    assert list(values["manifests"]) == [
        "/api/v1/namespaces/n1/serviceaccounts/${name}",
        "/apis/networking.k8s.io/v1/networkpolicys/b",
    ]
    with pytest.raises(DiagnosticError, match="Two documents describe"):
        read("kubectl_file_documents", {"content": f"{POLICY}\n---\n{POLICY}"})


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "yaml").mkdir()
    (tmp_path / "yaml/a.yaml").write_bytes(f"\ufeff{ACCOUNT}".replace("\n", "\r\n").encode())
    (tmp_path / "yaml/b.yaml").write_text(POLICY)
    return tmp_path


def test_path_documents_are_templates(folder):
    def documents(**arguments):
        return read("kubectl_path_documents", {"pattern": "./yaml/*.yaml", **arguments}, folder=folder)["documents"]

    assert documents(vars={"name": "x"}) == [ACCOUNT.replace("${name}", "x"), POLICY]
    assert documents(disable_template=True) == [ACCOUNT, POLICY]
    assert [isinstance(each, Marked) for each in documents(sensitive_vars={"name": "x"})] == [True, False]
    with pytest.raises(DiagnosticError, match=r"yaml/a\.yaml:4"):
        documents()


def test_filename_list(folder):
    values = read("kubectl_filename_list", {"pattern": "./*/[^c].yaml"}, folder=folder)
    assert (values["matches"], values["basenames"]) == (["yaml/a.yaml", "yaml/b.yaml"], ["a.yaml", "b.yaml"])
