"""What the frozen samples of versions 1 and 2 hold."""

from dataclasses import replace

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import parse_instance_address
from hclk8s.mapping.objects import Identity
from hclk8s.state.model import State, StoredOutput
from hclk8s.state.records import (
    BuiltinRecord,
    Inherited,
    ObjectRecord,
    PluginRecord,
    RequestRecord,
    Status,
    Takeover,
)


def record(name, **changes):
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "shop"}}
    plain = ObjectRecord(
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
        request={"value": {"object": request}},
        name="web",
        answer={"token": "example"},
        spec={"expirationSeconds": 3600},
    )
    return trigger, token


def varied_state():
    """What state/samples/version-1.json holds: every field of the format."""
    replaced = record("old", uid="uid-older").as_deposed()
    records = (record("old"), replaced, *_objects(), *_without_objects())
    intent = record("next", uid="", returned={})
    return State(
        "6f1c2a52-0d0b-4c5e-9f7a-3b8e5d41c9a0",
        7,
        {each.key: each for each in records},
        {intent.key: intent},
        {"ports": StoredOutput({"list": [80, 443], "of": "number"}), "token": StoredOutput("example", sensitive=True)},
        {
            "kubectl": Fingerprint("https://127.0.0.1:6443", "ab" * 32, "uid-kube-system"),
            "kubernetes": Fingerprint("https://127.0.0.1:6443", "ab" * 32, "uid-kube-system"),
            "kubernetes.eu": Fingerprint("https://127.0.0.1:7443", "", None),
        },
    )


def varied_state_2():
    """What state/samples/version-2.json holds: the same, and the fields that version 2 has added."""
    state = varied_state()
    hosted = PluginRecord(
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
    )
    rolled_back = record("rolled_back", once_sensitive=(("f:data", "*"),), inherited=Inherited(sharers=("helm",)))
    for each in (hosted, replace(hosted, deposed="1a2b3c4d"), rolled_back):
        state.records[each.key] = each
    return state
