import os

import pytest

from hclk8s.cluster.connection import connect
from tests.cluster.samples import new_namespace


@pytest.fixture
def open_cluster(tmp_path):
    """`open_cluster(arguments, env=..., kubeconfig=...)`, with nothing of the real environment but PATH."""
    opened = []

    def open_one(arguments=None, *, env=None, **options):
        environ = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **(env or {})}
        opened.append(connect(arguments or {}, folder=tmp_path, environ=environ, **options))
        return opened[-1]

    yield open_one
    for each in opened:
        each.close()


@pytest.fixture
def cluster(open_cluster, kubeconfig):
    return open_cluster(kubeconfig=kubeconfig)


@pytest.fixture
def proxied(open_cluster, proxy):
    return open_cluster(kubeconfig=proxy.kubeconfig)


@pytest.fixture
def namespace(cluster):
    return new_namespace(cluster)
