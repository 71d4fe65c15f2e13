"""Which kinds a cluster serves, and their schemas. One group that is down is no obstacle to the others."""

import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any, NamedTuple

import orjson

from hclk8s.base.caches import read_cache, write_cache
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.request import JSON, Request, api_path
from hclk8s.mapping.objects import ApiObject, Kind, dig

_AGGREGATED = f"{JSON};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,{JSON}"
#: The list of groups and a group's own page disagree for a moment when a definition comes or goes.
_SETTLING_PAUSES = (0.05, 0.2, 0.75)


class Served(NamedTuple):
    kind: Kind
    short_names: tuple[str, ...]
    verbs: tuple[str, ...]
    #: Whether this is the most preferred of the versions that serve the kind.
    preferred: bool


class Discovery:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._resources: dict[str, list[Served]] = {}
        self._openapi_index: ApiObject | None = None
        # Threads that ask the same question share one request.
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        #: The API versions that `all` found to be down.
        self.unavailable: list[str] = []

    def kind(self, api_version: str, kind_name: str, fresh: bool = False) -> Kind | None:
        """None if the cluster does not serve it. An API that is down is an error."""
        with self._locks[api_version]:
            if fresh or api_version not in self._resources:
                self._resources[api_version] = self._read_resources(api_version)
            served = self._resources[api_version]
        return next((each.kind for each in served if each.kind.name == kind_name), None)

    def versions(self, group: str) -> list[str]:
        """The API versions that a group has now, the preferred one first."""
        return self._groups().get(group, []) if group else ["v1"]

    def _groups(self) -> dict[str, list[str]]:
        return _versions_by_group(self._cluster.fetch(Request("GET", "/apis"), "groups"))

    def _read_resources(self, api_version: str) -> list[Served]:
        group, _, version = api_version.rpartition("/")
        pauses = iter(_SETTLING_PAUSES)
        while True:
            try:
                answer = self._cluster.fetch(Request("GET", api_path(api_version)), "groupVersion")
                break
            except ApiError as refusal:
                if refusal.status != HTTPStatus.NOT_FOUND:
                    raise
                # Anything on the way can say 404. Only the server's own list shows that a version is absent.
                if api_version not in self.versions(group):
                    return []
                if (seconds := next(pauses, None)) is None:
                    raise
                time.sleep(seconds)
        return [
            _served(Kind(group, version, each["kind"], each["name"], each["namespaced"]), each)
            for each in answer.get("resources") or ()
            if "/" not in each["name"]
        ]

    def all(self) -> list[Served]:
        """Every version of every kind, in two requests from Kubernetes 1.30 on."""
        self.unavailable = []
        found: list[Served] = []
        for root in ("/api", "/apis"):
            answer = self._cluster.fetch(Request("GET", root, accept=_AGGREGATED))
            if "items" in answer:
                found += self._from_aggregated(answer)
                continue
            groups = _versions_by_group(answer).values() if root == "/apis" else [["v1"]]
            with ThreadPoolExecutor(16) as pool:
                for served in pool.map(self._resources_if_up, [each for versions in groups for each in versions]):
                    found += served
        first = {(each.kind.group, each.kind.name): each.kind for each in reversed(found)}
        return [each._replace(preferred=first[each.kind.group, each.kind.name] == each.kind) for each in found]

    def _resources_if_up(self, api_version: str) -> list[Served]:
        try:
            return self._read_resources(api_version)
        except ApiError:
            self.unavailable.append(api_version)
            return []

    def _from_aggregated(self, answer: ApiObject) -> list[Served]:
        found = []
        for item in answer["items"] or ():
            group = dig(item, "metadata", "name") or ""
            for version in item.get("versions") or ():
                if version.get("freshness") == "Stale":
                    self.unavailable.append(f"{group}/{version['version']}")
                    continue
                for each in version.get("resources") or ():
                    if name := dig(each, "responseKind", "kind"):
                        kind = Kind(group, version["version"], name, each["resource"], each["scope"] == "Namespaced")
                        found.append(_served(kind, each))
        return found

    def openapi(self, api_version: str, fresh: bool = False) -> ApiObject | None:
        """The OpenAPI v3 document of one API version; None if the cluster has none, or does not show it to us."""
        try:
            with self._locks["/openapi/v3"]:
                if fresh or self._openapi_index is None:
                    self._openapi_index = self._cluster.fetch(Request("GET", "/openapi/v3"), "paths")
                url = dig(self._openapi_index, "paths", api_path(api_version)[1:], "serverRelativeURL")
            return self._openapi_document(api_version, url.partition("hash=")[2]) if url else None
        except ApiError as refusal:
            if refusal.status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                return None
            raise

    def _openapi_document(self, api_version: str, version_hash: str) -> ApiObject:
        """The server's hash of the document is the cache's key, so a changed schema is never read from there."""
        key = f"{api_version} {version_hash}"
        if content := read_cache("openapi", key):
            cached: ApiObject = orjson.loads(content)
            return cached
        # Asked for without the hash, as the answer to an outdated one is a redirect.
        document, etag = self._cluster.fetch_tagged(Request("GET", f"/openapi/v3{api_path(api_version)}"), "openapi")
        if version_hash and etag == version_hash:
            write_cache("openapi", key, orjson.dumps(document))
        return document


def _served(kind: Kind, resource: dict[str, Any]) -> Served:
    return Served(kind, tuple(resource.get("shortNames") or ()), tuple(resource.get("verbs") or ()), False)


def _versions_by_group(answer: ApiObject) -> dict[str, list[str]]:
    return {
        group["name"]: [version["groupVersion"] for version in group.get("versions") or ()]
        for group in answer.get("groups") or ()
    }
