"""Who changed what in a release's object, and what `ignore_changes` lets someone else's upgrade change."""

from copy import deepcopy

import pytest

from hclk8s.mapping.catalog import Catalog
from hclk8s.providers.helm.installed.edits import edits_to
from hclk8s.providers.helm.installed.objects import Manifest
from hclk8s.providers.helm.repair.overrides import are_values_ignored
from hclk8s.providers.helm.repair.restoring import put_back
from hclk8s.providers.kubernetes.diff.fields import describe, field_set

SHAPE = Catalog().shape("v1", "Pod")
A, B = ({"name": name, "value": "1"} for name in "AB")
TCP, UDP = ({"containerPort": 53, "protocol": name} for name in ("TCP", "UDP"))


def pod(container):
    containers = [{"name": "a", **container}]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": containers}}


def written_by(manager, container):
    live = pod(container)
    live["metadata"]["managedFields"] = [{"manager": manager, "apiVersion": "v1", "fieldsV1": field_set(live, SHAPE)}]
    return live


@pytest.mark.parametrize(
    ("declared", "now", "manager", "expected"),
    [
        ({"image": "a"}, {"image": "b"}, "k9s", ("image", True)),
        ({"image": "a"}, {"image": "b"}, "updater", ("image", False)),
        ({"image": "a"}, {"image": "mirror/a"}, "helm", None),
        ({"tty": False}, {"tty": True}, "k9s", ("tty", True)),
        ({"tty": False}, {}, "helm", None),
        ({"misplaced": "a"}, {}, "helm", None),
        ({"args": ["a"]}, {"args": ["a", "b"]}, "k9s", ("args", True)),
        ({"args": ["a"]}, {"args": ["a", "injected"]}, "helm", None),
        ({"env": [A, B]}, {"env": [B]}, "helm", ("env[name=A]", True)),
        ({"env": [A]}, {"env": [A, B]}, "k9s", None),
        ({"ports": [TCP, UDP]}, {"ports": [UDP]}, "helm", ("ports", True)),
        ({"resources": {"limits": {"cpu": "0.5"}}}, {"resources": {"limits": {"cpu": "500m"}}}, "k9s", None),
        (
            {"securityContext": {"allowPrivilegeEscalation": False}},
            {},
            "helm",
            ("securityContext.allowPrivilegeEscalation", True),
        ),
    ],
)
def test_an_edit_is_found_with_its_author_and_put_back(declared, now, manager, expected):
    live = written_by(manager, now)
    edits = edits_to(pod(declared), live, SHAPE)
    found = [(describe(each.path[3:]), each.is_by_hand) for each in edits]
    assert found == ([expected] if expected else [])
    result = put_back(Manifest(pod(declared), None, SHAPE), deepcopy(live), [each.path for each in edits], ())
    assert result["spec"] == pod(declared if expected else now)["spec"]


def test_a_removal_is_the_doing_of_whoever_put_something_in_its_place():
    declared = pod({"env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]})
    (edit,) = edits_to(declared, written_by("operator", {"env": [A]}), SHAPE)
    assert (describe(edit.path[3:]), edit.owner.name) == ("env[name=A].valueFrom", "operator")


@pytest.mark.parametrize(
    ("theirs", "ignored", "expected"),
    [
        ({"image": {"tag": "1"}, "size": 1}, [], True),
        ({"image": {"tag": "2"}, "size": 1}, [("version",)], False),
        ({"image": {"tag": "2"}, "size": 1}, [("set",)], True),
        ({"image": {"tag": "2"}, "size": 1}, [("set", 0, "value")], True),
        ({"image": {"tag": "2"}, "size": 1}, [("values",)], False),
        ({"image": {"tag": "2"}, "size": 2}, [("set",)], False),
        ({"image": {"tag": "2"}}, [("set",)], False),
        ({"image": {"tag": "1"}, "size": 1, "more": 1}, [("set",)], True),
        ({}, [("values",), ("set",)], True),
    ],
)
def test_ignored_arguments_cover_only_the_values_that_no_other_sets(theirs, ignored, expected):
    release = {"values": ["size: 1\nimage: {tag: '0'}"], "set": [{"name": "image.tag", "value": "1"}]}
    assert are_values_ignored({"image": {"tag": "1"}, "size": 1}, theirs, release, ignored) is expected
