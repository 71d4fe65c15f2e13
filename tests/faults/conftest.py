from contextlib import closing

import pytest

from hclk8s.cluster.connection import connect
from hclk8s.providers.kubernetes.access.reader import built_in_kind
from tests.support.folders import Folder


class Objects:
    """What is in a namespace, asked with no proxy and no process in between."""

    def __init__(self, cluster, namespace):
        self._cluster, self._namespace = cluster, namespace

    def __call__(self, kind, api_version="v1"):
        """By name, without what the cluster puts in every namespace."""
        found = self._cluster.list(built_in_kind(api_version, kind), self._namespace)
        named = {each["metadata"]["name"]: each for each in found}
        return {name: each for name, each in named.items() if name not in ("default", "kube-root-ca.crt")}

    def data(self):
        return {name: each.get("data") for name, each in self("ConfigMap").items()}


@pytest.fixture
def objects(tmp_path, kubeconfig, namespace):
    with closing(connect({}, folder=tmp_path, environ={"KUBECONFIG": str(kubeconfig)})) as cluster:
        yield Objects(cluster, namespace)


@pytest.fixture
def folder(tmp_path, proxy, namespace):
    """Its runs go through the proxy."""
    return Folder(tmp_path, proxy.kubeconfig, namespace)


@pytest.fixture
def run(cli, folder):
    """The command line in the folder, with the folder's kubeconfig."""
    return lambda *args, env=None: cli(folder.path, *args, env={**folder.settings.environ, **(env or {})})


@pytest.fixture
def start(cli, folder):
    started = []

    def start_one(*args):
        started.append(cli.start(folder.path, *args, env=folder.settings.environ))
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.communicate()
