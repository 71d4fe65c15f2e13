import sys

from tests.support.commands import run

CONNECTS = """
import sys
from pathlib import Path
from hclk8s.cluster.connection import connect

assert connect({}, folder=Path(), kubeconfig=sys.argv[1], environ={}).fingerprint().uid
assert "kubernetes.client.rest" in sys.modules
assert not {"pydantic", "requests", "oauthlib"} & sys.modules.keys()

import kubernetes
from kubernetes import config, utils, watch

config.load_kube_config(sys.argv[1])
name = kubernetes.client.CoreV1Api().read_namespace("default").metadata.name
print(name, utils.parse_quantity("1k"), watch.Watch.__name__)
"""


def test_connecting_loads_little_of_the_client_and_leaves_it_whole_for_others(kubeconfig):
    assert run([sys.executable, "-c", CONNECTS, kubeconfig]).checked().out.split() == ["default", "1000", "Watch"]
