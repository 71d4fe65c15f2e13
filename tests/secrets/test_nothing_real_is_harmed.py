"""Neither a rendered mask nor a rehearsal can reach what is real. The witness is kubectl."""

import json
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from hclk8s.base.structs import replace
from tests.support.blocks import config_map, deployment
from tests.support.plugins import HELM_3, mirror_of
from tests.support.web import serving


def test_kubectl_cannot_apply_a_mask_over_a_real_value(session, kubectl, by_hand):
    session.write(
        config_map(type_name="kubernetes_secret_v1", data='{ a = "swordfish" }')
        + config_map(data='{ a = sensitive("hunter2") }')
        + deployment(spec="replicas = sensitive(0)")
    )
    kubectl("apply", "--filename=-", stdin=session("render", "-show-sensitive"))
    read = ("get", "secret/web", "configmap/web", "deployment/web", "-o=jsonpath={..metadata.uid}{..data}{..replicas}")
    before = by_hand(*read)
    session.write(config_map("plain"), "plain.tf")
    as_yaml = session("render").partition("\nWarning")[0]
    as_json = session("render", "-json").partition("\nWarning")[0]
    for text, flags in (
        (as_yaml, []),
        (as_yaml, ["--validate=false", "--force"]),
        (as_yaml, ["--server-side", "--force-conflicts"]),
        (as_yaml, ["--server-side", "--force-conflicts", "--validate=false"]),
        (as_json, ["--validate=false", "--force"]),
        (as_json, ["--server-side", "--force-conflicts", "--validate=false"]),
    ):
        assert kubectl.run("apply", "--filename=-", *flags, stdin=text).code == 1
    assert by_hand(*read) == before
    by_hand("get", "configmap/plain")


def test_a_post_renderer_has_only_the_sandbox_in_a_rehearsal(folder, kubectl, kubeconfig, tmp_path_factory):
    requests, home = [], tmp_path_factory.mktemp("home")

    class Decoy(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    shutil.copytree(Path(__file__).parents[1] / "helm" / "chart", folder.path / "chart")
    script = f'#!/bin/sh\n"{kubectl.program}" get namespace NS -o name >> seen\nenv >> environment\ncat\n'
    folder.write(script, "render.sh").write("""resource "helm_release" "shop" {
      name       = "shop"
      namespace  = "NS"
      chart      = "./chart"
      wait       = false
      postrender = { binary_path = "./render.sh" }
    }""").init(mirror_of(HELM_3))
    (folder.path / "render.sh").chmod(0o755)
    with serving(Decoy) as address:
        real = {"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}]}
        (home / ".kube").mkdir()
        (config := home / ".kube" / "config").write_text(
            json.dumps(real | {"clusters": [{"name": "a", "cluster": {"server": address}}]})
        )
        environ = dict.fromkeys(("KUBECONFIG", "KUBE_CONFIG_PATH"), str(config))
        environ |= dict.fromkeys(("KUBE_HOST", "HELM_KUBEAPISERVER", "KUBERNETES_MASTER"), address)
        folder.settings = replace(
            folder.settings,
            environ=folder.settings.environ | environ | {"HOME": str(home)},
            kubeconfig=str(kubeconfig),
            rehearsal_folder=home / "rehearsal",
        )
        folder.apply()
    assert (requests, set((folder.path / "seen").read_text().split())) == ([], {f"namespace/{folder.namespace}"})
    assert not any(each in (folder.path / "environment").read_text() for each in (address, str(config)))
