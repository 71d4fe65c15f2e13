"""The sandbox's four processes, and the command line of each."""

import json
import sys
from enum import StrEnum
from pathlib import Path

from hclk8s.sandbox.credentials import Credential
from hclk8s.sandbox.layout import Layout
from hclk8s.sandbox.ports import LOOPBACK, Ports, url_of


class Component(StrEnum):
    ETCD = "etcd"
    API_SERVER = "kube-apiserver"
    CONTROLLERS = "kube-controller-manager"
    NODE = "node"


# Switching off admission webhooks leaves conversion webhooks, aggregated APIs and proxying to pods.
# This sends all of those to a socket that cannot exist, whose name then explains the failure.
_NOWHERE = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": "/dev/null/the-sandbox-calls-nothing"}}}
EGRESS_CONFIGURATION = json.dumps(
    {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": name, "connection": _NOWHERE} for name in ("cluster", "controlplane")],
    }
).encode()

# One line for each request to write, dry runs included. It is written before the request is served, and has no body.
_WRITES = ["create", "update", "patch", "delete", "deletecollection"]
AUDIT_POLICY = json.dumps(
    {
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["ResponseStarted", "ResponseComplete"],
        "rules": [{"level": "None", "users": ["system:apiserver"]}, {"level": "Metadata", "verbs": _WRITES}],
    }
).encode()


def ports_of(component: Component, ports: Ports) -> tuple[int, ...]:
    return {Component.ETCD: (ports.etcd, ports.etcd_peer), Component.API_SERVER: (ports.api,)}.get(component, ())


def command_of(component: Component, programs: Path, layout: Layout, ports: Ports) -> list[str]:
    if component is Component.NODE:
        return [sys.executable, "-P", "-m", "hclk8s.sandbox.node", str(layout.folder)]
    flags = _FLAGS[component](layout, ports)
    return [str(programs / "bin" / component), *(f"--{name}={value}" for name, value in flags.items())]


def _credential(name: Credential) -> str:
    # Relative to the sandbox's folder, where the programs run: some flags would split a path at a comma.
    return str(Layout(Path()).credentials / name)


def _etcd_flags(layout: Layout, ports: Ports) -> dict[str, object]:
    mutual_tls = {
        "cert-file": _credential(Credential.ETCD),
        "key-file": _credential(Credential.ETCD),
        "trusted-ca-file": _credential(Credential.ETCD_CA),
        "client-cert-auth": "true",
    }
    return {
        "data-dir": layout.data,
        "listen-client-urls": url_of(ports.etcd),
        "advertise-client-urls": url_of(ports.etcd),
        "listen-peer-urls": url_of(ports.etcd_peer),
        "initial-advertise-peer-urls": url_of(ports.etcd_peer),
        "initial-cluster": f"default={url_of(ports.etcd_peer)}",
        **mutual_tls,
        **{f"peer-{name}": value for name, value in mutual_tls.items()},
        "enable-grpc-gateway": "false",
        "logger": "zap",
        "log-level": "warn",
    }


def _api_server_flags(layout: Layout, ports: Ports) -> dict[str, object]:
    return {
        "bind-address": LOOPBACK,
        "advertise-address": LOOPBACK,
        "secure-port": ports.api,
        "endpoint-reconciler-type": "none",
        # IPv6 has one loopback address, so its range is from the block that routers discard (RFC 6666).
        "service-cluster-ip-range": "127.77.0.0/16,100::/112",
        "tls-cert-file": _credential(Credential.API_SERVER),
        "tls-private-key-file": _credential(Credential.API_SERVER),
        "etcd-servers": url_of(ports.etcd),
        "etcd-cafile": _credential(Credential.ETCD_CA),
        "etcd-certfile": _credential(Credential.ETCD),
        "etcd-keyfile": _credential(Credential.ETCD),
        "anonymous-auth": "false",
        "authorization-mode": "RBAC",
        "token-auth-file": _credential(Credential.TOKENS),
        "client-ca-file": _credential(Credential.CA),
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-account-key-file": _credential(Credential.SERVICE_ACCOUNT_KEY),
        "service-account-signing-key-file": _credential(Credential.SERVICE_ACCOUNT_KEY),
        "disable-admission-plugins": "MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
        "egress-selector-config-file": layout.egress,
        "audit-policy-file": layout.audit_policy,
        "audit-log-path": layout.log("audit"),
        "audit-log-maxsize": 10,  # megabytes
        "audit-log-maxbackup": 1,
        "allow-privileged": "true",
        "profiling": "false",
    }


def _controller_flags(layout: Layout, ports: Ports) -> dict[str, object]:
    return {
        "kubeconfig": layout.kubeconfig,
        "secure-port": 0,
        "leader-elect": "false",
        # The simulated node sends no heartbeats, so these two would evict its pods.
        "controllers": "*,-node-lifecycle-controller,-taint-eviction-controller",
        "kube-api-qps": 500,
        "kube-api-burst": 1000,
        "root-ca-file": _credential(Credential.CA),
        "service-account-private-key-file": _credential(Credential.SERVICE_ACCOUNT_KEY),
        "cluster-signing-cert-file": _credential(Credential.CA),
        "cluster-signing-key-file": _credential(Credential.CA_KEY),
        # The default is a system folder, which the controller would try to create.
        "flex-volume-plugin-dir": layout.folder / "volume-plugins",
    }


_FLAGS = {
    Component.ETCD: _etcd_flags,
    Component.API_SERVER: _api_server_flags,
    Component.CONTROLLERS: _controller_flags,
}
