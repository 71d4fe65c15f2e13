"""A release after `apply -rollback-on-failure`, as Helm itself and the cluster show it."""

import json

from tests.engine.test_rollback import contents, failing, rolled_back, secret

LAST = failing("helm_release.shop")


def extra(name):
    return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": "1"}})


def without_owners(by_hand):
    return {name: each | {"owners": None} for name, each in contents(by_hand).items() if "helm" not in name[1]}


def test_an_upgrade_goes_back_though_the_earlier_chart_has_left_the_disk(shop, by_hand, live):
    shop.release(extra=extra("dropped"), password="first-password").apply()
    before, recorded = without_owners(by_hand), [shop.helm("get", each, "shop") for each in ("manifest", "values")]
    template = shop.path / "chart" / "templates" / "all.yaml"
    earlier = template.read_text()
    template.write_text(earlier.replace("cpu: 0.5", "cpu: 0.25"))
    shop.release("wait = false", before=LAST, extra=extra("added"), image="web:2", port=81, claim=True)

    is_undone, detail = rolled_back(shop)["helm_release.shop"]

    assert (is_undone, "data stays, since it holds data" in detail, bool(live("pvc", "data"))) == (True, True, True)
    after = without_owners(by_hand)
    del after["ConfigMap", "migration"]  # A hook.
    assert (after, [shop.helm("get", each, "shop") for each in ("manifest", "values")]) == (before, recorded)
    assert (shop.revisions, shop.change().action) == (["superseded", "superseded", "deployed"], "update")
    template.write_text(earlier)
    assert shop.release(extra=extra("dropped"), password="first-password").actions() == {
        "terraform_data.last": "delete"
    }


def test_an_install_is_uninstalled_unless_it_holds_data(shop, live):
    assert rolled_back(shop.release("wait = false", before=LAST))["helm_release.shop"][0]
    assert (live("deploy"), shop.change().action) == (None, "create")
    pod = {"containers": [{"name": "db", "image": "db:1", "envFrom": [{"secretRef": {"name": "login"}}]}]}
    reader = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "db"}, "spec": pod})
    login = secret('{ password = "first-password" }').replace('name = "web"', 'name = "login"')
    before = login + failing("helm_release.shop", "kubernetes_secret_v1.web")
    outcomes = rolled_back(shop.release("wait = false", before=before, claim=True, extra=reader))
    is_undone, detail = outcomes["helm_release.shop"]
    assert (is_undone, detail.endswith("holds data"), bool(live("pvc", "data"))) == (False, True, True)
    assert ("shop stays, and needs" in outcomes["kubernetes_secret_v1.web"][1], bool(live("secret", "login"))) == (
        True,
        True,
    )
