"""The provider blocks' arguments, and the environment variables that stand in for them."""

import os
from collections.abc import Mapping
from typing import Any

from hclk8s.config.schema import AttributeSchema, BlockSchema, NestedSchema
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.types import BOOL, NUMBER, STRING, ListType, MapType

_TEXT = AttributeSchema(STRING)
_SECRET = AttributeSchema(STRING, sensitive=True)
_TEXTS = AttributeSchema(ListType(STRING))
_SWITCH = AttributeSchema(BOOL)
_REQUIRED_TEXT = AttributeSchema(STRING, required=True, optional=False)

#: Each connection argument, with its schema and the variables that are read when it is not set.
_CONNECTION: Mapping[str, tuple[AttributeSchema, tuple[str, ...]]] = {
    "config_path": (_TEXT, ("KUBE_CONFIG_PATH",)),
    "config_paths": (_TEXTS, ("KUBE_CONFIG_PATHS",)),
    "config_context": (_TEXT, ("KUBE_CTX",)),
    "config_context_auth_info": (_TEXT, ("KUBE_CTX_AUTH_INFO",)),
    "config_context_cluster": (_TEXT, ("KUBE_CTX_CLUSTER",)),
    "host": (_TEXT, ("KUBE_HOST",)),
    "cluster_ca_certificate": (_TEXT, ("KUBE_CLUSTER_CA_CERT_DATA",)),
    "insecure": (_SWITCH, ("KUBE_INSECURE",)),
    "tls_server_name": (_TEXT, ("KUBE_TLS_SERVER_NAME",)),
    "proxy_url": (_TEXT, ("KUBE_PROXY_URL",)),
    "token": (_SECRET, ("KUBE_TOKEN",)),
    "username": (_TEXT, ("KUBE_USER", "KUBE_USERNAME")),
    "password": (_SECRET, ("KUBE_PASSWORD",)),
    "client_certificate": (_TEXT, ("KUBE_CLIENT_CERT_DATA",)),
    "client_key": (_SECRET, ("KUBE_CLIENT_KEY_DATA",)),
}
_KUBECTL_CONNECTION = {
    **_CONNECTION,
    "config_path": (_TEXT, ("KUBE_CONFIG", "KUBE_CONFIG_PATH")),
    "load_config_file": (_SWITCH, ("KUBE_LOAD_CONFIG_FILE",)),
}
#: The kubectl provider prefers KUBECONFIG to these, where the kubernetes provider prefers them.
_BELOW_KUBECONFIG = ("KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS")

_EXEC = NestedSchema(
    BlockSchema(
        {
            "api_version": _REQUIRED_TEXT,
            "command": _REQUIRED_TEXT,
            "args": _TEXTS,
            "env": AttributeSchema(MapType(STRING)),
        }
    ),
    max_items=1,
)

PROVIDER_SCHEMAS: Mapping[str, BlockSchema] = {
    "kubernetes": BlockSchema(
        {name: schema for name, (schema, _) in _CONNECTION.items()}
        | {"ignore_annotations": _TEXTS, "ignore_labels": _TEXTS},
        {"exec": _EXEC, "experiments": NestedSchema(BlockSchema({"manifest_resource": _SWITCH}), max_items=1)},
    ),
    "kubectl": BlockSchema(
        {name: schema for name, (schema, _) in _KUBECTL_CONNECTION.items()}
        | {"apply_retry_count": AttributeSchema(NUMBER), "lazy_load": _SWITCH},
        {"exec": _EXEC},
    ),
}

_SWITCH_WORDS = {"1": True, "t": True, "true": True, "0": False, "f": False, "false": False}


def with_variables(arguments: Mapping[str, Any], environ: Mapping[str, str], provider_type: str) -> dict[str, Any]:
    """The arguments, with `KUBE_*` variables in place of those that are not set."""
    settings = dict(arguments)
    if provider_type == "kubectl" and environ.get("KUBECONFIG"):
        environ = {name: text for name, text in environ.items() if name not in _BELOW_KUBECONFIG}
    for name, (schema, variables) in (_KUBECTL_CONNECTION if provider_type == "kubectl" else _CONNECTION).items():
        variable = next((each for each in variables if environ.get(each)), None)
        if variable is None or settings.get(name) not in (None, []):
            continue
        text = environ[variable]
        if schema is _SWITCH:
            if text.lower() not in _SWITCH_WORDS:
                raise error(f"Invalid {variable}", 'It must be "true" or "false".')
            settings[name] = _SWITCH_WORDS[text.lower()]
        else:
            settings[name] = text.split(os.pathsep) if schema is _TEXTS else text
    if provider_type == "kubectl":
        # It reads a kubeconfig beside a host, and none beside an exec block. An empty host still reads none.
        if settings.get("exec"):
            settings["load_config_file"] = False
        elif settings.get("host"):
            settings.setdefault("load_config_file", True)
    return settings


def without_cluster_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """The environment without what leads a provider, Helm or a client in a pod to a cluster, KUBECONFIG aside."""
    prefixes = ("KUBE_", "KUBERNETES_SERVICE_", "KUBERNETES_PORT", "KUBERNETES_MASTER", "HELM_KUBE")
    return {name: value for name, value in environ.items() if not name.startswith(prefixes)}
