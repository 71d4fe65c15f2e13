import copy

import pytest

from hclk8s.hcl.trees import leaves, with_value, without_paths
from hclk8s.hcl.values import UNKNOWN
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import dig
from hclk8s.mapping.server_defaults import DEFAULTS, without_defaults
from tests.support.varied_objects import VARIED, as_created, label

CATALOG = Catalog()


def stripped(live, catalog=CATALOG):
    bare = without_defaults(live, catalog.shape(live["apiVersion"], live["kind"]))
    return without_paths(bare, [("metadata", "namespace")])


@pytest.fixture(scope="module")
def created(kubectl):
    return dict(zip(map(label, VARIED), as_created(kubectl, "default", VARIED), strict=True))


@pytest.mark.parametrize("written", VARIED, ids=label)
def test_stripping_gives_back_what_was_sent(written, created):
    live = created[label(written)]
    before = copy.deepcopy(live)
    assert stripped(live) == written
    assert live == before


def test_every_default_is_of_a_field_that_exists():
    shapes, waiting = {}, [CATALOG.shape(kind.api_version, kind.name) for kind in CATALOG.kinds()]
    seen = set()
    while waiting:
        shape = waiting.pop()
        if shape.type in ("array", "map"):
            waiting.append(shape.items)
        elif shape.type == "object" and (key := (shape.name, *shape.fields)) not in seen:
            seen.add(key)
            shapes.setdefault(shape.name, set()).update(shape.fields)
            waiting += shape.fields.values()
    assert [(name, field) for name, row in DEFAULTS.items() for field in row if field not in shapes[name]] == []


def test_a_chosen_node_port_stays_and_an_allocated_one_goes(kubectl):
    ports = [{"name": "allocated", "port": 80}, {"name": "chosen", "port": 81, "nodePort": 30081}]
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}}
    service["spec"] = {"type": "NodePort", "ports": ports}
    (live,) = as_created(kubectl, "default", [service])
    assert dig(live, "spec", "ports", 0, "nodePort")
    assert stripped(live) == service


def test_a_custom_resource_loses_its_schemas_defaults():
    catalog = Catalog()
    catalog.add_definition(VARIED[-1])
    gadget = {"apiVersion": "defaults.example.test/v1", "kind": "Gadget", "metadata": {"name": "g"}}
    values = {"size": 1, "nothing": None}
    spec = {"size": 1, "paused": False, "tuning": {"mode": "fast"}, "parts": [{"weight": 0}, {"weight": 2}]}
    live = gadget | {"spec": spec | {"values": values}, "status": {"ready": True}}
    assert stripped(live, catalog) == gadget | {"spec": {"parts": [{}, {"weight": 2}], "values": values}}


def test_an_unknown_value_anywhere_does_not_stop_the_search_for_defaults():
    for api_object in VARIED:
        shape = CATALOG.shape(api_object["apiVersion"], api_object["kind"])
        paths = {path[:end] for path, _ in leaves(api_object) for end in range(2, len(path) + 1)}
        for path in paths - {("metadata", "name")}:
            bare = without_defaults(with_value(api_object, path, UNKNOWN), shape)
            assert bare["kind"] == api_object["kind"]
