"""Records and states for the tests of this package."""

import base64
import random
from dataclasses import replace

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import parse_instance_address
from hclk8s.mapping.objects import Identity
from hclk8s.state.model import Inherited, Put, Record, State, Status, StoredOutput, TerraformOrigin


def record(name, **changes):
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "shop"}}
    plain = Record(
        parse_instance_address(f"kubernetes_config_map_v1.{name}"),
        provider="kubernetes",
        identity=Identity("", "ConfigMap", "shop", name),
        api_version="v1",
        uid=f"uid-{name}",
        manager="hclk8s",
        sent=body,
        returned=body,
    )
    return replace(plain, **changes)


def bulky(name):
    """A record that does not compress into one Secret."""
    return record(
        name, sent={"binaryData": {"blob": base64.b64encode(random.Random(name).randbytes(1_200_000)).decode()}}
    )


def names(state):
    return sorted(each.address.name for each in state.records.values())


def save(store, *records):
    """Add records to a store's state as one new version."""
    with store.lock("apply"):
        state = store.read()
        for each in records:
            state.play(Put(each))
        return store.save(state)


def varied_state():
    """What state/samples/version-1.json holds: every field of the format."""
    imported = record(
        "settings",
        address=parse_instance_address('module.shop["café"].module.web[0].kubernetes_config_map_v1.settings["a.b"]'),
        provider="kubernetes.eu",
        dependencies=("kubernetes_namespace_v1.shop",),
        sensitive=(("data", "password"),),
        inherited=Inherited((("immutable",),), (("binaryData",),), (("data", "mode"),), ("HashiCorp",)),
        status=Status.PENDING,
        settings={"delete_timeout": 300},
    )
    trigger = Record(parse_instance_address("terraform_data.release[2]"), attributes={"id": "7"}, status=Status.TAINTED)
    records = (imported, trigger, record("old"), record("old", uid="uid-older", status=Status.AWAITING_DELETION))
    intent = record("next", uid="", returned={})
    return State(
        "6f1c2a52-0d0b-4c5e-9f7a-3b8e5d41c9a0",
        7,
        {each.key: each for each in records},
        {intent.key: intent},
        {"ports": StoredOutput({"list": [80, 443], "of": "number"}), "token": StoredOutput("example", sensitive=True)},
        {
            "kubernetes": Fingerprint("https://127.0.0.1:6443", "ab" * 32, "uid-kube-system"),
            "kubernetes.eu": Fingerprint("https://127.0.0.1:7443", "", None),
        },
        TerraformOrigin("a37f9029-d846-bc35-5520-5f090af1c7fc", 12),
    )
