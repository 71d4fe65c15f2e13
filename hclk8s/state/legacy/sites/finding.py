"""Which site a backend has for a workspace. No request is made for that, and a backend's module is loaded on use."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

from hclk8s.state.backends.local import Local
from hclk8s.state.backends.objects import ObjectService, ObjectShelf
from hclk8s.state.backends.service import Service
from hclk8s.state.legacy.sites.files import file_site, file_workspaces
from hclk8s.state.legacy.sites.site import Site

if TYPE_CHECKING:
    from hclk8s.state.backends.http import Http
    from hclk8s.state.backends.kubernetes import Kubernetes
    from hclk8s.state.backends.pg import Postgres
    from hclk8s.state.legacy.sites.objects import Objects

_SHARED_BY_PREFIX = "Stacks that differ only in workspace_key_prefix all used that one."


def site_of(service: Service, workspace: str, environ: Mapping[str, str] | None) -> Site | None:
    """`environ` is None for another folder's state."""
    if isinstance(service, Local):
        return file_site(service, workspace, is_foreign=environ is None)
    if service.type == "kubernetes":
        from hclk8s.state.legacy.sites.secrets import SecretSite

        return SecretSite(cast("Kubernetes", service), workspace)
    if service.type == "http":
        from hclk8s.state.legacy.sites.second_address import http_site

        return http_site(cast("Http", service), environ)
    if (found := _objects_of(service)) is None:
        return None
    from hclk8s.state.legacy.sites.objects import ObjectSite

    objects, folder = found[0], f"{found[1]}{workspace}/"
    shelf = ObjectShelf(cast("ObjectService", objects), f"{folder}history/")
    sharing = _SHARED_BY_PREFIX if service.type == "s3" and workspace != "default" else ""
    return ObjectSite(objects, folder, f"{folder}state beside {service.description}", sharing, shelf)


def site_names(service: Service) -> set[str]:
    """The workspaces that have an earlier state, or the mark of one."""
    if isinstance(service, Local):
        return file_workspaces(service)
    if service.type == "kubernetes":
        from hclk8s.state.legacy.sites.secrets import secret_workspaces

        return secret_workspaces(cast("Kubernetes", service))
    from hclk8s.state.legacy.sites.objects import object_workspaces

    return object_workspaces(*found) if (found := _objects_of(service)) else set()


def _objects_of(service: Service) -> "tuple[Objects, str] | None":
    """Also gives what the workspaces' folders begin with."""
    if service.type == "pg":
        from hclk8s.state.legacy.sites.table import Table

        return Table(cast("Postgres", service)), ""
    if not isinstance(service, ObjectService) or service.type not in ("s3", "gcs", "azurerm"):
        return None
    if service.type == "gcs":
        prefix = service.arguments.get("prefix", "").strip("/")
        return service, f"{prefix}/.hclk8s/" if prefix else ".hclk8s/"
    return service, f"{service.arguments['key']}.hclk8s/"
