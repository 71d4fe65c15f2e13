"""Records and states for the tests of this package."""

import base64
import random

from hclk8s.base.structs import replace
from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import parse_instance_address
from hclk8s.hcl.types import NUMBER
from hclk8s.hcl.values import ListValue
from hclk8s.mapping.objects import Identity
from hclk8s.state.backends.local import Local
from hclk8s.state.document.outputs import stored_output
from hclk8s.state.document.providers import BUILT_IN
from hclk8s.state.model import Put, Remainder, Restart, State
from hclk8s.state.records import (
    BuiltinRecord,
    Inherited,
    ObjectRecord,
    PluginRecord,
    RequestRecord,
    Status,
    Takeover,
)
from hclk8s.state.store import Store

KUBERNETES = "registry.terraform.io/hashicorp/kubernetes"


def record(name, **changes):
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "shop"}}
    plain = ObjectRecord(
        parse_instance_address(f"kubernetes_config_map_v1.{name}"),
        provider="kubernetes",
        source=KUBERNETES,
        attributes={"id": f"shop/{name}"},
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


def _of_kind(address, api_version, kind, name, fields, **changes):
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}} | fields
    usual = {
        "address": parse_instance_address(address),
        "identity": Identity(api_version.rpartition("/")[0], kind, "shop", name),
        "api_version": api_version,
        "sent": body,
        "returned": body,
    }
    return record(name, **usual | changes)


def _objects():
    claim = _of_kind(
        'module.shop["café"].module.web[0].kubernetes_persistent_volume_claim_v1.data["a.b"]',
        "v1",
        "PersistentVolumeClaim",
        "data",
        {"spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "standard", "volumeName": "disk-1"}},
        provider="kubernetes.eu",
        dependencies=("kubernetes_namespace_v1.shop",),
        inherited=Inherited(
            values=(("f:spec", "f:volumeName"),), faults=(("f:spec", "f:storageClassName"),), managers=("HashiCorp",)
        ),
        imported=True,
    )
    pod = {"containers": [{"name": "web", "image": "web:1", "args": ["--token", "(sensitive value)"]}]}
    pod_path = ("f:spec", "f:template", "f:spec")
    deployment = _of_kind(
        "module.store.kubernetes_deployment_v1.web",
        "apps/v1",
        "Deployment",
        "web",
        {"spec": {"template": {"spec": pod}}},
        sensitive=((*pod_path, "f:containers", 'k:{"name":"web"}', "f:args", "i:1"),),
        inherited=Inherited(unsent=((*pod_path, "f:enableServiceLinks"),), managers=("kubectl-create",)),
        status=Status.PENDING,
        delete_timeout=600,
        imported=True,
    )
    secret = _of_kind(
        "module.store.kubernetes_secret_v1.database",
        "v1",
        "Secret",
        "database",
        {"data": {"password": "(sensitive value)"}},
        sensitive=(("f:data", "f:password"),),
        write_only={"data/password": 2},
    )
    just_taken_over = _of_kind(
        "module.store.kubernetes_secret_v1.mail",
        "v1",
        "Secret",
        "mail",
        {},
        manager="",
        sent={},
        returned={},
        imported=True,
        takeover=Takeover(("team",), (0, 3), (("data",), ("metadata", 0, "annotations", "owner"))),
        delete_timeout=600,
    )
    patch = _of_kind(
        "module.store.kubernetes_config_map_v1_data.flags",
        "v1",
        "ConfigMap",
        "flags",
        {"data": {"checkout": "on"}},
        manager="hclk8s-a5c8b95ab7",
        is_patch=True,
    )
    manifest = _of_kind(
        "module.store.kubectl_manifest.account",
        "v1",
        "ServiceAccount",
        "web",
        {},
        provider="kubectl",
        source="registry.terraform.io/alekc/kubectl",
        uid="uid-account",
        keep_on_destroy=True,
        propagation="Foreground",
    )
    return claim, deployment, secret, just_taken_over, patch, manifest


def _without_objects():
    hashed = {
        "salt": "68991891a5da2d1ec2709a3e3e44c011",
        "scrypt": "e018b168a86530c336c4c3270689a1a94b52a29f6e6eea7a0625267c38e9339f",
    }
    trigger = BuiltinRecord(
        parse_instance_address("terraform_data.release[2]"),
        arguments={"input": {"value": "1.4.0"}, "triggers_replace": hashed},
        source=BUILT_IN,
        attributes={"input": {"value": "1.4.0", "type": "string"}, "triggers_replace": None},
        instance_id="87bc64b5-5f8d-433a-8a93-9a25847d5d9b",
        status=Status.TAINTED,
    )
    request = {
        "apiVersion": "authentication.k8s.io/v1",
        "kind": "TokenRequest",
        "metadata": {"object": {"name": "web", "namespace": "shop"}},
    }
    token = RequestRecord(
        parse_instance_address("module.store.kubernetes_token_request_v1.web"),
        provider="kubernetes",
        source=KUBERNETES,
        attributes={"token": "example"},
        request={"value": {"object": request}},
        name="web",
        answer={"token": "example"},
        spec={"expirationSeconds": 3600},
    )
    return trigger, token


def _hosted():
    database = PluginRecord(
        parse_instance_address("aws_db_instance.orders"),
        "aws.eu",
        source="registry.opentofu.org/hashicorp/aws",
        schema_version=2,
        attributes={"id": "orders", "password": "example", "tags": {"team": "shop"}},
        sensitive_attributes=[[{"type": "get_attr", "value": "password"}]],
        private="bnVsbA==",
        resource_identity={"identifier": "orders"},
        identity_version=1,
        notes={"chart": "example"},
        create_before_destroy=True,
        skip_destroy=True,
        concealed=(("tags", "team"),),
    )
    return database, replace(database, deposed="1a2b3c4d")


def varied_state():
    """What state/samples/version-3.json holds: every field of the format."""
    replaced = record("old", uid="uid-older").as_deposed()
    rolled_back = record("rolled_back", once_sensitive=(("f:data", "*"),), inherited=Inherited(sharers=("helm",)))
    records = (record("old"), replaced, rolled_back, *_objects(), *_without_objects(), *_hosted())
    intent = record("next", uid="", returned={}, attributes={})
    hosts = dict.fromkeys(("hashicorp/kubernetes", "alekc/kubectl"), "registry.terraform.io")
    return State(
        "6f1c2a52-0d0b-4c5e-9f7a-3b8e5d41c9a0",
        7,
        {each.key: each for each in records},
        {intent.key: intent},
        {
            "ports": stored_output(ListValue([80, 443], NUMBER), False, None),
            "token": stored_output("example", True, None),
        },
        {
            "kubectl": Fingerprint("https://127.0.0.1:6443", "ab" * 32, "uid-kube-system"),
            "kubernetes": Fingerprint("https://127.0.0.1:6443", "ab" * 32, "uid-kube-system"),
            "kubernetes.eu": Fingerprint("https://127.0.0.1:7443", "", None),
        },
        frozenset(
            {
                Restart(
                    "kubernetes",
                    Identity("", "Secret", "shop", "web"),
                    Identity("apps", "Deployment", "shop", "web"),
                    "",
                )
            }
        ),
        remainder=Remainder({"terraform_version": "1.11.5"}, {}, hosts | {"hashicorp/aws": "registry.opentofu.org"}),
    )


def in_file(path, **options):
    """Another run's view of the state in that file."""
    return Store(Local({}, path.parent, {}, fixed_path=path), "default", **options)
