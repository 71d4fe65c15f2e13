import threading
from types import SimpleNamespace

import pytest

from hclk8s.cluster.discovery import Discovery
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import DEFINITION, SECRET
from hclk8s.cluster.reading import Unreadable, read_objects
from hclk8s.hcl.diagnostics import DiagnosticError
from tests.cluster.samples import define, definition, identity, new_custom_kind, new_namespace, put, put_all
from tests.support.clusters import eventually
from tests.support.proxy import Respond


def read(cluster, kind, places):
    """For each place: True if the object is there, None if it is gone, False if it may not be read."""
    found = read_objects(cluster, [(kind, identity(kind, *place)) for place in places])
    readings = [found[identity(kind, *place)] for place in places]
    return [
        each and not isinstance(each, Unreadable) and (each["metadata"]["namespace"], each["metadata"]["name"]) == place
        for each, place in zip(readings, places, strict=True)
    ]


def many(namespace, count, prefix="ours"):
    return [(namespace, f"{prefix}-{number}") for number in range(count)]


@pytest.fixture
def widget(cluster):
    """A kind that no other test has objects of."""
    kind = new_custom_kind()
    define(cluster, kind)
    return kind


def test_a_namespace_is_one_list(cluster, proxied, proxy, namespace):
    places = many(namespace, 40)
    put_all(cluster, SECRET, places[2:])
    assert read(proxied, SECRET, places) == [None] * 2 + [True] * 38
    assert len(proxy.requests) == 1


def test_the_objects_of_others_are_not_downloaded(cluster, proxied, proxy, namespace):
    put_all(cluster, SECRET, many(namespace, 300, "foreign"), stringData={"bulk": "x" * 3000})
    places = many(namespace, 35)
    put_all(cluster, SECRET, places[1:])
    assert read(proxied, SECRET, places[:10]) == [None] + [True] * 9
    assert proxy.response_bytes < 10 * 3000
    assert read(proxied, SECRET, places) == [None] + [True] * 34
    assert proxy.response_bytes < 150 * 3000


def test_definitions_are_read_by_name_since_a_stranger_may_be_huge(proxied, proxy, widget):
    names = [f"{widget.plural}.{widget.group}", *(f"absent{number}.example.test" for number in range(39))]
    found = read_objects(proxied, [(DEFINITION, identity(DEFINITION, "", name)) for name in names])
    assert [each["metadata"]["name"] for each in found.values() if each] == names[:1]
    assert (len(found), len(proxy.requests)) == (40, 40)


def test_many_namespaces_are_one_list(cluster, proxied, proxy, widget):
    places = [(new_namespace(cluster), "a") for _ in range(14)]
    places += many(places[0][0], 20)
    put_all(cluster, widget, places[1:])
    assert read(proxied, widget, places) == [None] + [True] * 33
    assert len(proxy.requests) == 2

    put_all(cluster, widget, many(places[1][0], 150, "foreign"), bulk="x" * 3000)
    proxy.clear()
    assert read(proxied, widget, places) == [None] + [True] * 33
    assert len(proxy.requests) == 3
    assert proxy.response_bytes < 20 * 3000


@pytest.mark.parametrize("count", [2, 40])
@pytest.mark.parametrize("verbs", [["get"], ["list"], ["get", "list"]])
def test_any_right_to_read_is_enough(open_cluster, cluster, account, namespace, verbs, count):
    places = many(namespace, count)
    put_all(cluster, SECRET, places[1:])
    limited = open_cluster(
        kubeconfig=account([{"apiGroups": [""], "resources": ["secrets"], "verbs": verbs}], namespace)
    )
    elsewhere = [(f"elsewhere-{number}", "a") for number in range(14)]
    assert read(limited, SECRET, places + elsewhere) == [None] + [True] * (count - 1) + [False] * 14


@pytest.mark.parametrize("count", [1, 40])
def test_objects_go_with_their_definition(cluster, namespace, widget, count):
    places = many(namespace, count)
    put(cluster, widget, *places[0])
    name = f"{widget.plural}.{widget.group}"
    cluster.delete(DEFINITION, "", name, uid=None)
    eventually(lambda: not cluster.get(DEFINITION, "", name))
    assert read(cluster, widget, places) == [None] * count


def test_a_version_that_is_not_served_does_not_mean_gone(cluster, namespace, widget):
    put(cluster, widget, namespace, "a")
    assert read(cluster, widget._replace(version="v1beta1"), [(namespace, "a")]) == [True]
    put(cluster, DEFINITION, "", f"{widget.plural}.{widget.group}", spec=definition(widget, served=False))
    eventually(lambda: not Discovery(cluster).kind(widget.api_version, widget.name))
    with pytest.raises(DiagnosticError, match="does not serve it"):
        read(cluster, widget, [(namespace, "a")])


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("path", ["/widgets", "example.test", ""])
def test_a_proxys_404_is_an_error(proxied, proxy, namespace, widget, path, count):
    proxy.inject(Respond(404, body=b"404 page not found\n"), path=path, times=None)
    with pytest.raises(ApiError):
        read(proxied, widget, many(namespace, count))


@pytest.mark.parametrize(("stall_seconds", "expected"), [(3600, 4), (0.001, 32)])
def test_more_requests_are_in_flight_only_once_the_server_keeps_us_waiting(monkeypatch, stall_seconds, expected):
    monkeypatch.setattr("hclk8s.cluster.reading._STALL_SECONDS", stall_seconds)
    monkeypatch.setattr("hclk8s.cluster.reading._TRIAL_SECONDS", 3600)
    together, in_flight, counts = threading.Barrier(expected), set(), []

    def get(kind, namespace, name):
        in_flight.add(name)
        together.wait(60)
        counts.append(len(in_flight))
        in_flight.remove(name)

    assert read(SimpleNamespace(get=get), SECRET, many("shop", 32)) == [None] * 32
    assert max(counts) == expected


def test_a_long_queue_gets_more_connections_though_no_answer_is_late(monkeypatch):
    monkeypatch.setattr("hclk8s.cluster.reading._STALL_SECONDS", 3600)
    monkeypatch.setattr("hclk8s.cluster.reading._TRIAL_SECONDS", 0)
    together, first = threading.Barrier(8), threading.Lock()

    def get(kind, namespace, name):
        if not first.acquire(blocking=False):
            together.wait(10)

    assert read(SimpleNamespace(get=get), SECRET, many("shop", 25)) == [None] * 25
