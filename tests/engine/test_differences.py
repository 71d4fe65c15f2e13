"""The fields in which two versions of an object differ."""

import difflib

import pytest

from hclk8s.hcl.types import NUMBER, STRING
from hclk8s.hcl.values import Unknown
from hclk8s.mapping.catalog import Catalog
from hclk8s.providers.kubernetes.diff.differences import differences, essence
from hclk8s.providers.kubernetes.diff.fields import MISSING, describe

SHAPE = Catalog().shape("v1", "Pod")
A, B = {"name": "A", "value": "1"}, {"name": "B", "value": "2"}
CASES = {
    "nothing": ({"env": [A]}, {"env": [A]}, []),
    "another order of keyed items": ({"env": [A, B]}, {"env": [B, A]}, []),
    "an item put first": ({"env": [A]}, {"env": [B, A]}, [("env[name=B]", MISSING, B, False)]),
    "a dropped repeat": ({"env": [A, A]}, {"env": [A]}, [("env[#=2,name=A]", A, MISSING, False)]),
    "a dropped list": ({"env": [A]}, {}, [("env", [A], MISSING, False)]),
    "an item by its index": ({"args": ["a", "b"]}, {"args": ["a", "c"]}, [("args[1]", "b", "c", False)]),
    "true for 1": ({"tty": 1}, {"tty": True}, [("tty", 1, True, False)]),
    "null for an object": ({"lifecycle": {"a": 1}}, {"lifecycle": None}, [("lifecycle", {"a": 1}, None, False)]),
    "a name like a private one": ({"__a": "1"}, {"__a": "2"}, [("__a", "1", "2", False)]),
    "unknown values": (
        {"image": Unknown(STRING)},
        {"image": Unknown(NUMBER)},
        [("image", Unknown(STRING), Unknown(NUMBER), False)],
    ),
    "quantities": (
        {"resources": {"limits": {"cpu": "1", "memory": "1Gi"}}},
        {"resources": {"limits": {"cpu": "2", "memory": "1024Mi"}}},
        [("resources.limits.cpu", "1", "2", False), ("resources.limits.memory", "1Gi", "1024Mi", True)],
    ),
    "text that only looks like a quantity": ({"image": "1.1"}, {"image": "1.10"}, [("image", "1.1", "1.10", False)]),
}


def found(before, after):
    pods = ({"spec": {"containers": [{"name": "app", **each}]}} for each in (before, after))
    return [(describe(path[3:]), *rest) for path, *rest in differences(*pods, SHAPE)]


@pytest.mark.parametrize(("before", "after", "expected"), CASES.values(), ids=CASES)
def test_each_difference_has_its_path_and_values(before, after, expected):
    assert found(before, after) == expected


def test_a_revision_that_the_controller_counts_up_is_no_difference():
    read, previewed = ({"metadata": {"annotations": {"deployment.kubernetes.io/revision": each}}} for each in "12")
    assert differences(essence(read), essence(previewed), SHAPE) == []


def test_a_text_is_not_compared_line_by_line(monkeypatch):
    monkeypatch.delattr(difflib, "unified_diff")
    assert found({"image": "a\nb"}, {"image": "a\nc"}) == [("image", "a\nb", "a\nc", False)]
