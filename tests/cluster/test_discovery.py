import pytest

from hclk8s.base.caches import cache_folder
from hclk8s.cluster.discovery import Discovery
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import NAMESPACE
from hclk8s.cluster.reading import read_objects
from tests.cluster.samples import API_SERVICE, DEPLOYMENT, define, identity, new_custom_kind, put
from tests.support.clusters import eventually
from tests.support.proxy import Before


def test_one_request_for_each_api_version(proxied, proxy):
    discovery = Discovery(proxied)
    assert discovery.kind("apps/v1", "Deployment") == DEPLOYMENT
    assert discovery.kind("apps/v1", "Scale") is None
    assert discovery.kind("v1", "Namespace") == NAMESPACE
    assert len(proxy.requests) == 2


def test_a_new_definition_is_seen_when_asked_afresh(cluster):
    kind, discovery = new_custom_kind(), Discovery(cluster)
    assert discovery.kind(kind.api_version, kind.name) is None
    define(cluster, kind)
    assert eventually(lambda: discovery.kind(kind.api_version, kind.name, fresh=True)) == kind


@pytest.mark.parametrize("aggregated", [True, False])
def test_all_kinds(proxied, proxy, aggregated):
    if not aggregated:
        proxy.inject(Before(lambda request: request.headers.replace_header("Accept", "application/json")), times=None)
    served = Discovery(proxied).all()
    assert (len(proxy.requests) == 2) is aggregated
    assert {each.kind.version: each.preferred for each in served if "hpa" in each.short_names} == {
        "v2": True,
        "v1": False,
    }
    assert "watch" in next(each.verbs for each in served if each.kind == NAMESPACE)


def test_an_aggregated_api_that_is_down_is_an_error_for_its_own_kinds_only(open_cluster, second_sandbox):
    log = []
    cluster, kind = open_cluster(kubeconfig=second_sandbox.kubeconfig, log=log.append), new_custom_kind()
    spec = {"group": kind.group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1}
    put(
        cluster,
        API_SERVICE,
        "",
        f"v1.{kind.group}",
        spec={**spec, "service": {"namespace": "default", "name": "absent"}},
    )
    try:
        discovery = Discovery(cluster)
        eventually(lambda: DEPLOYMENT in [each.kind for each in discovery.all()] and discovery.unavailable)
        assert discovery.unavailable == [kind.api_version]
        log.clear()
        with pytest.raises(ApiError, match="service unavailable"):
            discovery.kind(kind.api_version, kind.name)
        assert len(log) == 4
        with pytest.raises(ApiError, match="service unavailable"):
            read_objects(cluster, [(kind, identity(kind, "default", "a"))])
    finally:
        cluster.delete(API_SERVICE, "", f"v1.{kind.group}", uid=None)


def test_a_cached_schema_is_never_stale(cluster, proxied, proxy, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    kind = new_custom_kind()

    def fields():
        document = Discovery(proxied).openapi(kind.api_version)
        schemas = document["components"]["schemas"] if document else {}
        return next((set(each["properties"]) for name, each in schemas.items() if name.endswith(".Widget")), set())

    assert not fields()
    define(cluster, kind, schema={"type": "object", "properties": {"size": {"type": "string"}}})
    eventually(lambda: "size" in fields())
    fields()  # The server may name a first, provisional hash before it has built the document.
    proxy.clear()
    assert "size" in fields()
    assert [each.path for each in proxy.requests] == ["/openapi/v3"]
    for path in cache_folder("openapi").iterdir():
        path.write_bytes(path.read_bytes().replace(b'"size"', b'"rust"'))
    assert "size" in fields()
    define(cluster, kind, schema={"type": "object", "properties": {"colour": {"type": "string"}}})
    assert "size" not in eventually(lambda: "colour" in (found := fields()) and found)
