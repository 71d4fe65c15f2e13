import json

import pytest

MANIFESTS = """\
---
# Source: chart/templates/empty.yaml
---
apiVersion: v1
kind: Secret
metadata: {name: keys, namespace: NS}
stringData: {password: hunter2}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web, namespace: NS}
data:
  run.sh: |
    echo "${HOME}" é
"""


def test_what_is_converted_applies(folder, run, by_hand):
    converted = run("convert", "-", stdin=MANIFESTS.replace("NS", folder.namespace)).checked()
    assert "hunter2" not in converted.out + converted.err
    assert "keys_password" in converted.err
    folder.write(converted.out).write('keys_password = "hunter2"', "terraform.tfvars").settle()
    assert json.loads(by_hand("get", "configmap", "web", "-o=json"))["data"] == {"run.sh": 'echo "${HOME}" é\n'}
    assert json.loads(by_hand("get", "secret", "keys", "-o=json"))["data"] == {"password": "aHVudGVyMg=="}


def test_folders_and_files_as_people_save_them(offline_cli, tmp_path):
    (tmp_path / "in" / "deeper").mkdir(parents=True)
    (tmp_path / "in" / "deeper" / "all.yml").write_bytes(MANIFESTS.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "in" / ".hidden.yaml").write_text("not: a manifest")
    (tmp_path / "in" / "README.md").write_text("Nor this.")
    clean = offline_cli(tmp_path, "convert", "-", stdin=MANIFESTS).checked().out
    assert offline_cli(tmp_path, "convert", "in").checked().out == clean


def test_typed_uses_our_own_types(offline_cli, tmp_path):
    lease = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}}"
    assert '"kubernetes_manifest"' in offline_cli(tmp_path, "convert", "-", stdin=lease).checked().out
    assert '"kubernetes_lease_v1"' in offline_cli(tmp_path, "convert", "--typed", "-", stdin=lease).checked().out


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "", "Nothing to convert"),
        ("a.yaml", "a: [", "a.yaml"),
        ("a.yaml", "replicas: 1", '"apiVersion"'),
        ("kustomization.yaml", "resources: []", "kubectl kustomize"),
        ("a.txt", MANIFESTS, "holds no .yaml"),
    ],
)
def test_bad_input_prints_no_hcl(offline_cli, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    result = offline_cli(tmp_path, "convert", ".")
    assert (result.code, result.out) == (1, "")
    assert message in result.err


HARDENED = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NS}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      securityContext: {runAsNonRoot: true}
      containers: [{name: web, image: "web:1", securityContext: {readOnlyRootFilesystem: true}}]
"""


@pytest.mark.parametrize("is_converted", [False, True])
def test_a_value_that_is_spelt_out_restarts_nothing_until_it_matters(folder, run, by_hand, is_converted):
    def container():
        template = json.loads(by_hand("get", "deployment", "web", "-o=json"))["spec"]["template"]
        return template["spec"]["containers"][0]["securityContext"]

    manifest = HARDENED.replace("NS", folder.namespace)
    by_hand("apply", "-f", "-", stdin=manifest)
    if is_converted:
        folder.write(run("convert", "-", stdin=manifest).checked().out)
    run("import", "NS/web").checked()
    assert folder.plan().is_empty

    (file,) = folder.path.glob("*.tf")
    before, pods, after = file.read_text().rpartition("run_as_non_root = true")
    assert "run_as_non_root" in before
    file.write_text(before + pods.replace("true", "false") + after)
    folder.apply()
    assert container() == {"readOnlyRootFilesystem": True, "runAsNonRoot": True}
