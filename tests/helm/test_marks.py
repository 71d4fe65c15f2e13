"""Whether two workspaces' states have the same release, however much each knows of its cluster."""

import pytest

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import parse_instance_address
from hclk8s.providers.helm.losses.marks import own_mark, possible_marks
from hclk8s.state.records import PluginRecord

HERE, THERE = Fingerprint("https://127.0.0.1:1", "", "a"), Fingerprint("https://127.0.0.1:2", "", "b")


def record(metadata, name="shop"):
    attributes = {"name": name, "namespace": "web", "metadata": metadata}
    return PluginRecord(parse_instance_address("helm_release.shop"), attributes=attributes)


@pytest.mark.parametrize(
    ("theirs", "cluster", "is_same"),
    [
        (record({"first_deployed": 2}), HERE, True),
        (record({"first_deployed": 1}), HERE._replace(uid=None), True),
        (record({"first_deployed": 1}), THERE, False),
        (record({"first_deployed": 1}, "other"), HERE, False),
        (record([{"first_deployed": 1}]), None, True),
        (record({"first_deployed": 2}), None, False),
        (record([{}]), None, True),
    ],
)
def test_a_release_is_recognised_by_its_cluster_or_else_by_its_first_install(theirs, cluster, is_same):
    assert (own_mark(theirs, cluster) in possible_marks(record({"first_deployed": 1}), HERE)) is is_same
