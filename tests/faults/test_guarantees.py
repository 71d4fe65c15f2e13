"""docs/guarantees.md says what is so."""

import re
from pathlib import Path

import pytest
import yaml

from tests.faults.samples import errors
from tests.support.blocks import config_map, deployment

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "guarantees.md").read_text()
ROLES = {
    role["metadata"]["name"]: role["rules"] for role in yaml.safe_load_all(re.search(r"```yaml(.*?)```", PAGE, re.S)[1])
}


def test_every_guarantee_names_a_test_that_exists():
    sources = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    defined = set(re.findall(r"^def (test_\w+)", sources, re.M))
    tables = re.findall(r"\| Test \|\n.*\n((?:\|.*\n)+)", PAGE)
    named = [re.findall(r"`(test_\w+)`", row) for table in tables for row in table.splitlines()]
    assert named
    assert all(named)
    assert set(re.findall(r"`(test_\w+)`", PAGE)) - defined == set()


def test_the_documented_roles_are_enough(folder, account, namespace, by_hand, objects):
    planner, applier = (account(ROLES[name], namespace) for name in ("hclk8s-plan", "hclk8s-apply"))
    folder.write(config_map() + config_map("renamed", "first") + deployment(extra=""))
    assert list(folder.use(planner).actions().values()) == ["create"] * 3
    folder.use(applier).settle()
    by_hand("patch", "configmap", "web", "-p", '{"data": {"stray": "1"}}')
    folder.edit("web:1", "web:2").edit("first", "second")
    assert sorted(folder.use(planner).actions().values()) == ["replace", "update", "update"]
    folder.use(applier).settle()
    assert objects.data() == {"second": {"a": "1"}, "web": {"a": "1"}}
    folder.destroy()
    assert objects.data() == objects("Deployment", "apps/v1") == {}


@pytest.mark.parametrize("verb", sorted({*ROLES["hclk8s-apply"][0]["verbs"]} - {"get"}))
def test_no_right_to_write_can_be_spared(folder, account, namespace, verb):
    rules = [rule | {"verbs": [each for each in rule["verbs"] if each != verb]} for rule in ROLES["hclk8s-apply"]]
    created = folder.use(account(rules, namespace)).write(config_map()).attempt()
    assert "forbidden" in errors(created if created.errors else folder.write("locals {}").attempt())


def test_an_object_that_cannot_be_read_is_not_checked_and_can_still_be_changed(folder, account, namespace, objects):
    rules = [rule | {"verbs": ["create", "patch", "delete"]} for rule in ROLES["hclk8s-apply"]]
    folder.use(account(rules, namespace)).write(config_map()).apply()
    assert "not checked" in folder.warnings()
    folder.edit('"1"', '"2"').apply()
    assert objects.data() == {"web": {"a": "2"}}
