"""Which cluster is meant, and as whom: arguments and `KUBE_*` variables, then kubeconfigs, then the pod's account."""

import base64
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import kubernetes.config.incluster_config as incluster_config
from kubernetes.client.configuration import Configuration
from kubernetes.config.config_exception import ConfigException
from msgspec import Struct, field

from hclk8s.base.structs import showing
from hclk8s.cluster.kubeconfig import Entry, Kubeconfig, load_kubeconfig
from hclk8s.hcl.diagnostics import error

#: Arguments that override a key of the kubeconfig's cluster or user.
_CLUSTER_KEYS = {"host": "server", "tls_server_name": "tls-server-name", "proxy_url": "proxy-url"}
_USER_KEYS = {"token": "token", "username": "username", "password": "password"}
_CONTEXT_ARGUMENTS = ("config_context", "config_context_cluster", "config_context_auth_info")


class Target(Struct, frozen=True):
    """A cluster and a user in a kubeconfig's terms, wherever they came from."""

    #: Empty if no kubeconfig context was used.
    context: str = ""
    cluster: Entry = field(default_factory=dict)
    user: Entry = field(default_factory=dict)
    namespace: str = "default"

    __repr__ = showing("context", "namespace")


def choose_target(settings: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> Target:
    if settings.get("in_cluster_config"):
        return _overridden(_in_cluster(environ), settings)
    paths = _kubeconfig_paths(settings, folder, environ)
    kubeconfig = load_kubeconfig(paths)
    if kubeconfig.entries:
        target = _from_kubeconfig(kubeconfig, settings)
    elif settings.get("host"):
        target = Target()
    elif named := next((settings[name] for name in _CONTEXT_ARGUMENTS if settings.get(name)), None):
        raise error(f'No kubeconfig defines "{named}"', _where_looked(settings, paths, environ))
    elif environ.get(incluster_config.SERVICE_HOST_ENV_NAME) and not _named_files(settings):
        target = _in_cluster(environ)
    else:
        raise error("No cluster is configured", _where_looked(settings, paths, environ))
    return _overridden(target, settings)


def _named_files(settings: Mapping[str, Any]) -> list[str]:
    names = [settings["config_path"]] if settings.get("config_path") else settings.get("config_paths") or []
    return [name for name in names if name]


def _kubeconfig_paths(settings: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> list[Path]:
    def locate(name: str) -> Path:
        if name.startswith("~/") and environ.get("HOME"):
            return Path(environ["HOME"], name[2:])
        return folder / os.path.expanduser(name)

    if settings.get("load_config_file") is False:
        return []
    if named := [locate(name) for name in _named_files(settings)]:
        # One missing file among several is skipped; with all of them missing, reading the first says so.
        return [path for path in named if os.path.exists(path)] or named[:1]
    if "host" in settings and not settings.get("load_config_file"):
        # The default kubeconfig's credentials are not meant for this host, and an empty host,
        # as from a cluster that is not built yet, does not mean whichever context is current.
        return []
    usual = (environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    return [path for path in map(locate, filter(None, usual)) if os.path.exists(path)]


def _where_looked(settings: Mapping[str, Any], paths: list[Path], environ: Mapping[str, str]) -> str:
    if paths:
        found = f"{', '.join(map(str, paths))} is empty."
    elif "host" in settings:
        found = "The provider's host is empty."
    elif settings.get("load_config_file") is False and settings.get("exec"):
        return "No kubeconfig is read beside this exec block. Set host in the provider block, or pass --kubeconfig."
    elif settings.get("load_config_file") is False:
        found = "load_config_file is false, and there is no host."
    elif environ.get("KUBECONFIG"):
        found = f"KUBECONFIG names {environ['KUBECONFIG']}, which does not exist."
    else:
        found = "KUBECONFIG is not set, and ~/.kube/config does not exist."
    return f"{found} Set config_path or host in the provider block, pass --kubeconfig, or try --sandbox."


def _from_kubeconfig(kubeconfig: Kubeconfig, settings: Mapping[str, Any]) -> Target:
    name = settings.get("config_context") or kubeconfig.current_context
    context = kubeconfig.entry("context", name) if name else {}
    cluster = settings.get("config_context_cluster") or context.get("cluster")
    user = settings.get("config_context_auth_info") or context.get("user")
    if not cluster and not settings.get("host"):
        raise error(
            f'Context "{name}" names no cluster' if name else "The kubeconfig has no current context",
            f"Read from {kubeconfig.description}. Choose with --context or config_context"
            f" among: {', '.join(kubeconfig.names('context')) or 'none'}.",
        )
    return Target(
        name,
        kubeconfig.entry("cluster", cluster) if cluster else {},
        kubeconfig.entry("user", user) if user else {},
        context.get("namespace", "default"),
    )


def _in_cluster(environ: Mapping[str, str]) -> Target:
    token_file, ca_file = incluster_config.SERVICE_TOKEN_FILENAME, incluster_config.SERVICE_CERT_FILENAME
    found = Configuration()
    try:
        incluster_config.InClusterConfigLoader(token_file, ca_file, environ=environ).load_and_set(found)
    except (ConfigException, OSError) as failure:
        raise error(
            "No cluster is configured",
            f"There is no kubeconfig, and the pod's service account cannot be used: {failure}",
        ) from None
    return Target("in-cluster", {"server": found.host, "certificate-authority": ca_file}, {"tokenFile": token_file})


def _overridden(target: Target, settings: Mapping[str, Any]) -> Target:
    """Arguments override the kubeconfig key by key, and displace the keys that they would clash with."""
    cluster, user = dict(target.cluster), dict(target.user)
    if settings.get("host"):
        cluster.pop("tls-server-name", None)
    if settings.get("insecure") or settings.get("cluster_ca_certificate"):
        cluster.pop("certificate-authority", None)
        cluster.pop("certificate-authority-data", None)
        cluster["insecure-skip-tls-verify"] = bool(settings.get("insecure"))
    if any(settings.get(name) for name in ("token", "username", "exec")):
        for key in ("token", "tokenFile", "username", "password", "auth-provider", "exec"):
            user.pop(key, None)
    cluster |= {key: settings[name] for name, key in _CLUSTER_KEYS.items() if settings.get(name)}
    user |= {key: settings[name] for name, key in _USER_KEYS.items() if settings.get(name)}
    for entry, name, key in (
        (cluster, "cluster_ca_certificate", "certificate-authority-data"),
        (user, "client_certificate", "client-certificate-data"),
        (user, "client_key", "client-key-data"),
    ):
        if settings.get(name):
            entry[key] = base64.b64encode(settings[name].encode()).decode()
    for plugin in settings.get("exec") or ():
        user["exec"] = {
            "apiVersion": plugin["api_version"],
            "command": plugin["command"],
            "args": [argument or "" for argument in plugin.get("args", ())],
            "env": [{"name": name, "value": value} for name, value in plugin.get("env", {}).items()],
        }
    return Target(target.context, cluster, user, target.namespace)
