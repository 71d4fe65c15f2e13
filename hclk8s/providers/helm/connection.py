"""Making the plugin and our own inspection reach one and the same cluster."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hclk8s.cluster.arguments import with_variables, without_cluster_variables
from hclk8s.config.addresses import ProviderAddress
from hclk8s.engine.model.options import Settings
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.values import Value
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.kubernetes.access.connections import context_for, replaces_connection

_WAYS_IN = ("host", "config_path", "config_paths")


def cluster_arguments(config: Value) -> dict[str, Any]:
    """The connection in a provider block of either major version, as the native provider's arguments."""
    given = _single(config["kubernetes"])
    arguments = {name: each for name, each in to_plain(given).items() if each is not None and each != []}
    if "exec" in arguments:
        arguments["exec"] = [{name: each for name, each in _single(arguments["exec"]).items() if each is not None}]
    return arguments


def with_connection(
    schema: ObjectSchema, config: Value, settings: Settings, provider: ProviderAddress, folder: Path
) -> tuple[Value, Mapping[str, str]]:
    """The provider block and environment that send the plugin where the native provider would go.

    The plugin reads neither the flags, nor KUBECONFIG, nor ~/.kube/config.
    """
    environ, chosen = dict(settings.environ), dict[str, Value]()
    if replaces_connection(settings, provider):
        environ = without_cluster_variables(environ)
        chosen = {"config_path": settings.kubeconfig, "config_context": context_for(settings, provider)}
    if not any(map((chosen or with_variables(cluster_arguments(config), environ, "kubernetes")).get, _WAYS_IN)):
        usual = (environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
        paths = (folder / each.replace("~", environ.get("HOME", "~"), each.startswith("~/")) for each in usual if each)
        chosen["config_paths"] = [str(each) for each in paths if each.exists()] or None
    return with_members(schema, config, "kubernetes", chosen), environ


def with_host(schema: ObjectSchema, config: Value, url: str) -> Value:
    """The provider block with no other connection than this one, and no experiment."""
    cleared: dict[str, Value] = {
        name: [] if schema.members[name].is_block else None for name in ("kubernetes", "experiments")
    }
    return with_members(schema, config | cleared, "kubernetes", {"host": url or None})


def with_members(schema: ObjectSchema, value: Value, name: str, members: Mapping[str, Value]) -> Value:
    """Set members of a nested object, which is a list of one block in version 2 and an attribute in version 3."""
    if not any(each is not None for each in members.values()):
        return value
    nested = _single(value[name]) | dict(members)
    inner = schema.members[name].nested
    assert inner
    nested = {
        field: [] if member.is_block and nested.get(field) is None else nested.get(field)
        for field, member in inner.members.items()
    }
    return schema.value(value | {name: nested if schema.members[name].is_single else [nested]})


def _single(value: Value) -> dict[str, Value]:
    return dict((value[0] if isinstance(value, list) and value else value) or {})
