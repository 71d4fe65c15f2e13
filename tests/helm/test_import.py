"""Importing releases that the real `helm` has installed."""

import base64
import json

import pytest

from hclk8s.base.structs import replace
from hclk8s.mapping.generate.release_block import secret_paths
from hclk8s.providers.helm.plan.adopting import gives_values
from hclk8s.providers.helm.repositories import repository_of
from tests.support.plugins import mirror_of
from tests.support.web import pages, serving

PASSWORD = "hunter2,{or=else}"
AWKWARD = {
    "for": [None, "1", "yes", "010", "1e3", 0.5, 10**12, {"null": "a\n  b\n${c}\n"}, {}, [], "a\nb\nc\n"],
    "a.b/c": {"token": "t0ken-1", "gone": None, "empty": {}},
    "text": " a\n\n\tEOT\n%{if} é\n",
    "last": "a\n  b\n\n",
}


def with_environ(shop, **variables):
    shop.settings = replace(shop.settings, environ={**shop.settings.environ, **variables})
    return shop


@pytest.mark.parametrize("shop", [2, 3], indirect=True)
def test_a_release_gets_a_block_and_no_new_revision(shop, cli):
    (shop.path / "chart").rename(shop.path / "shop")
    (shop.path / "given.yaml").write_text(json.dumps({"port": 81, "password": PASSWORD, "x-awkward": AWKWARD}))
    shop.helm("install", "shop", "./shop", "--values=given.yaml")
    shop.write('provider "helm" {}')

    said = cli(shop.path, "import", f"{shop.namespace}/*").checked().out
    text = (shop.path / f"imported-{shop.namespace}-releases.tf").read_text()
    assert "shop_repository, shop_password, shop_x_awkward_a_b_c_token" in said
    assert "managed by Helm" in said
    assert "hunter2" not in said + text
    with_environ(shop, TF_VAR_shop_repository=".", TF_VAR_shop_x_awkward_a_b_c_token="t0ken-1")
    if shop.major == 3:
        flags = ["-var=shop_repository=.", "-var=shop_x_awkward_a_b_c_token=t0ken-1", "-var=shop_password=another-1"]
        said = cli(shop.path, "plan", *flags).checked().out
        assert "1 to change" in said
        assert "hunter2" not in said
    assert with_environ(shop, TF_VAR_shop_password=PASSWORD).plan().is_empty
    shop.settle()
    assert shop.revisions == ["deployed"]


def test_a_missing_plugin_is_named_and_a_block_that_is_there_is_bound(shop, cli):
    shop.helm("install", "shop", "./chart")
    (shop.path / ".terraform.lock.hcl").unlink()
    assert 'run "hclk8s init"' in cli(shop.path, "import", f"{shop.namespace}/shop").err
    shop.init(mirror_of(shop.plugins))
    assert "as helm_release.shop" in cli(shop.path, "import", f"{shop.namespace}/shop").checked().out
    assert "Already managed: 1" in cli(shop.path, "import", f"{shop.namespace}/shop").checked().out
    assert not list(shop.path.glob("imported*"))


def test_the_repository_comes_from_helms_own_list(shop, monkeypatch):
    places = {"HELM_CONFIG_HOME": str(shop.path / "config"), "XDG_CACHE_HOME": str(shop.path / "cache")}
    for name, value in places.items():
        monkeypatch.setenv(name, value)
    shop.helm("package", "./chart", "--destination=packed")
    shop.helm("repo", "index", "packed")
    chart = {"name": "shop", "version": "1.0.0"}
    index = (shop.path / "packed" / "index.yaml").read_bytes()
    with serving(pages({"/a/index.yaml": index, "/b/index.yaml": index})) as url:
        shop.helm("repo", "add", "first", f"{url}/a")
        assert repository_of(chart, places) == f"{url}/a"
        assert repository_of(chart | {"version": "2.0.0"}, places) == ""
        shop.helm("repo", "add", "second", f"{url}/b")
        assert repository_of(chart, places) == ""


@pytest.mark.parametrize(
    ("values", "held", "expected"),
    [
        ({"a": {"b": "s3cret"}, "c": "web"}, "postgres://web:s3cret@db", [("a", "b")]),
        ({"pin": 12, "replicas": 1, "on": True}, "12", [("pin",)]),
        ({"pem": "one\ntwo\n"}, "key: |\n  one\n  two\n", [("pem",)]),
        ({"a": ['say "hi"']}, '{"text": "say \\"hi\\""}', [("a", 0)]),
        ({"encoded": "czNjcmV0"}, "s3cret", [("encoded",)]),
        ({"adminPassword": "hashed", "existingSecret": "mine", "token": ""}, "$2a$", [("adminPassword",)]),
    ],
)
def test_which_values_are_secret(values, held, expected):
    secret = {"apiVersion": "v1", "kind": "Secret", "data": {"key": base64.b64encode(held.encode()).decode()}}
    assert [path for path, _ in secret_paths(values, [secret])] == expected


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ({"values": ["a: {b: 1}", "a: {c: [x]}"]}, True),
        ({"values": ["a: {b: true, c: [x]}"]}, False),
        ({"values": ["a: {b: 1, c: [x]}"], "set": [{"name": "d"}]}, False),
        ({"values": ["a: ["]}, False),
        ({"values": None}, False),
    ],
)
def test_only_a_block_with_the_installed_values_is_taken_for_installed(block, expected):
    assert gives_values(block, {"a": {"b": 1, "c": ["x"]}}) is expected
