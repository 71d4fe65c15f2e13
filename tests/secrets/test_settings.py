"""What a Secret holds is not always a secret: settings, the names of keys, and our own words stay readable."""

import base64
import json

import pytest

from hclk8s.base.redaction import MASK, Redactor
from hclk8s.cluster.secrets import learn_secrets
from tests.support.blocks import config_map, deployment


def holding(**data):
    redactor = Redactor()
    encoded = {name: base64.b64encode(text.encode()).decode() for name, text in data.items()}
    learn_secrets({"apiVersion": "v1", "kind": "Secret", "data": encoded}, redactor)
    return redactor


@pytest.mark.parametrize(
    ("name", "text", "is_secret"),
    [
        ("a", "registry.example.com", False),
        ("a", "db.shop.svc.cluster.local:5432", False),
        ("a", "10.20.30.40", False),
        ("a", "1.25.3", False),
        ("a", "v2.10.0-rc.1", False),
        ("a", "apps/v1", False),
        ("a", "ghcr.io/acme/web:1.2.3", False),
        ("a", "https://api.example.com/v1/orders", False),
        ("a", "postgres://db:5432/shop?sslmode=require", False),
        ("DB_HOST", "shop-db-primary", False),
        ("passwordKey", "db-password", False),
        ("a", "shop-db-primary", True),
        ("a", "correct.horse.battery", True),
        ("password", "example.com", True),
        ("apiKey", "my-password", True),
        ("a", "postgres://shop:hunter2@db/shop", True),
        ("a", "https://hooks.example.com/services/T024/B991/x8Kq2LmZ", True),
        ("a", "https://ping.example.com/5f1c2a9e-77aa-4c1d-9b1e-0c5d3e2f8a41", True),
        ("a", "https://example.com/file?sig=abc", True),
        ("password", "tiger", True),
    ],
)
def test_which_data_is_looked_for_in_other_objects(name, text, is_secret):
    redactor = holding(**{name: text})
    assert bool(redactor.reveals(f"see {text} there")) is is_secret
    assert redactor.scrub(f"refused {text}") == f"refused {MASK}"
    redactor.learn([text])  # Declared sensitive, it is a secret whatever it looks like.
    assert redactor.reveals(f"see {text} there")


@pytest.mark.parametrize("text", ['{"user":"bob","password":"Zq8inner77"}', "mysql://bob:Zq8inner77@db"])
def test_a_password_within_the_data_is_found_by_itself(text):
    assert holding(a=text).without_copies("--with=Zq8inner77") == f"--with={MASK}"


def test_settings_and_literal_keys_stay_in_the_plan_the_state_and_a_rendering(session):
    def secret(label, data):
        return config_map(label, type_name="kubernetes_secret_v1", data=data)

    session.write(
        secret("a", '{ one = "db-password", two = "shop2user", registry = "registry.example.com", v = "1.25.3" }')
        + secret("b", '{ "db-password" = sensitive("Zq8long1"), shop2user = "bob", (sensitive("Zq8key22")) = "1" }')
        + secret("c", '{ "db-password" = sensitive("Zq8long1") }')
        + deployment("registry.example.com/web:1.25.3", spec="replicas = 0")
    )
    assert '"apiVersion": "apps/v1",' in session("render", "-json")
    shown = session("apply", "-auto-approve")
    assert '"registry.example.com/web:1.25.3"' in shown
    assert "db-password = (sensitive value)" in shown
    stored = {each["name"]: each["instances"][0]["attributes"] for each in session.folder.state["resources"]}
    assert set(stored["b"]["data"]) == {"db-password", "shop2user", MASK}
    assert "Zq8key22" not in json.dumps(session.folder.state) + shown
