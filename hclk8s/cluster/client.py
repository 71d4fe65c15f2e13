"""One client for every kind, in plain JSON. It is synchronous, and safe to share between threads."""

from __future__ import annotations

import builtins
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from hclk8s.cluster.errors import ApiError, Unreachable
from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.cluster.kinds import NAMESPACE, POD
from hclk8s.cluster.parking import unpark
from hclk8s.cluster.request import JSON, Request, collection_path, encode, object_path, with_query
from hclk8s.cluster.secrets import learn_secrets
from hclk8s.cluster.watch import Watch
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.objects import FIELD_MANAGER, ApiObject, Kind, dig

if TYPE_CHECKING:
    from hclk8s.cluster.transport import Transport

PAGE_SIZE = 500

_METADATA_ONLY = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
_LIST_RESTARTS = 3
_SECRET_KIND = re.compile(rb'"kind": ?"Secret(List)?"')


class Page(NamedTuple):
    items: list[ApiObject]
    #: Asks for the next page; empty on the last.
    token: str
    #: How many objects follow, where the server knows.
    remaining: int | None
    resource_version: str


class Cluster:
    def __init__(self, transport: Transport, context: str, namespace: str) -> None:
        self._transport = transport
        self._fingerprint: Fingerprint | None = None
        #: The kubeconfig context, and its namespace. The context is empty if arguments alone chose the cluster.
        self.context, self.namespace = context, namespace
        self.server = transport.server
        #: The texts of the server's `Warning` headers so far, each once.
        self.warnings = transport.warnings

    def close(self) -> None:
        self._transport.close()

    def fingerprint(self) -> Fingerprint:
        if self._fingerprint is None:
            try:
                uid = dig(self.get(NAMESPACE, "", "kube-system"), "metadata", "uid")
            except ApiError as refusal:
                if refusal.status != HTTPStatus.FORBIDDEN:
                    raise
                uid = None
            self._fingerprint = Fingerprint(self.server, self._transport.ca_digest, uid)
        return self._fingerprint

    def version(self) -> ApiObject:
        """The server's `major`, `minor`, `gitVersion` and so on."""
        return self.fetch(Request("GET", "/version"), expecting="gitVersion")

    def fetch(self, request: Request, expecting: str = "kind") -> ApiObject:
        """Any request's answer. One that lacks the expected key is not the API server's, whatever its status."""
        return self.fetch_tagged(request, expecting)[0]

    def fetch_tagged(self, request: Request, expecting: str) -> tuple[ApiObject, str]:
        """The same, with the answer's `ETag`."""
        response = self._transport.send(request)
        try:
            answer = orjson.loads(response.data)
        except orjson.JSONDecodeError:
            answer = None
        if not isinstance(answer, dict) or expecting not in answer:
            why = f"The answer to {request} is not the Kubernetes API's. Is a proxy or a login page in the way?"
            raise Unreachable(self.server, why)
        learn_secrets(answer, self._transport.redactor)
        unpark(answer)
        return answer, response.headers.get("ETag", "").strip('"')

    def relay(self, target: str, accept: str) -> tuple[str, bytes]:
        """The content type and body of a GET that another client has asked for."""
        response = self._transport.send(Request("GET", target, accept=accept))
        if accept == JSON and _SECRET_KIND.search(response.data):
            learn_secrets(orjson.loads(response.data), self._transport.redactor)
        return response.headers.get("Content-Type", JSON), response.data

    def get(self, kind: Kind, namespace: str, name: str) -> ApiObject | None:
        """None only if the API server itself says that this object does not exist."""
        try:
            return self.fetch(Request("GET", object_path(kind, namespace, name)), "metadata")
        except ApiError as refusal:
            if refusal.says_absent(kind.plural, name):
                return None
            raise

    def last_log_lines(self, namespace: str, pod: str, container: str, count: int, *, previous: bool) -> list[str]:
        """One attempt, since a log only ever explains a failure. `previous` is for a container that has restarted."""
        query: dict[str, str | int] = {
            "container": container,
            "tailLines": count,
            "limitBytes": 1 << 16,
            "previous": "true" if previous else "",
        }
        request = Request(
            "GET", with_query(object_path(POD, namespace, pod, "log"), query), accept="*/*", patient=False
        )
        return self._transport.send(request).data.decode(errors="replace").splitlines()

    def page(
        self,
        kind: Kind,
        namespace: str = "",
        *,
        limit: int = PAGE_SIZE,
        token: str = "",
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> Page:
        query = {"limit": str(limit), "continue": token, "labelSelector": labels, "fieldSelector": fields}
        path = with_query(collection_path(kind, namespace), query)
        answer = self.fetch(Request("GET", path, accept=_METADATA_ONLY if metadata_only else JSON), "items")
        items, api_version = answer["items"] or [], kind.api_version
        for item in items:
            item["apiVersion"], item["kind"] = api_version, kind.name
            unpark(item)
        about = answer.get("metadata") or {}
        return Page(items, about.get("continue", ""), about.get("remainingItemCount"), about.get("resourceVersion", ""))

    def list(
        self, kind: Kind, namespace: str = "", *, labels: str = "", fields: str = "", metadata_only: bool = False
    ) -> builtins.list[ApiObject]:
        items: builtins.list[ApiObject] = []
        token, restarts = "", 0
        while True:
            try:
                page = self.page(
                    kind, namespace, token=token, labels=labels, fields=fields, metadata_only=metadata_only
                )
            except ApiError as refusal:
                if refusal.status != HTTPStatus.GONE or restarts == _LIST_RESTARTS:
                    raise
                # The snapshot that the pages came from has expired. Pages of two snapshots do not make a list.
                items, token, restarts = [], "", restarts + 1
                continue
            items += page.items
            if not (token := page.token):
                return items

    def watch(self, kind: Kind, namespace: str = "", *, resource_version: str, seconds: int = 300) -> Watch:
        """What happens after a version that a `page` gave. One attempt: the caller catches up if it fails."""
        query = {"watch": "true", "resourceVersion": resource_version, "timeoutSeconds": str(seconds)}
        path = with_query(collection_path(kind, namespace), query)
        return Watch(self.server, self._transport.send(Request("GET", path, patient=False, stream_seconds=seconds)))

    def apply(self, kind: Kind, body: ApiObject, *, manager: str, force: bool, dry_run: bool = False) -> ApiObject:
        path = _write_path(_path_of(kind, body), manager, dry_run) + ("&force=true" if force else "")
        return self.fetch(Request("PATCH", path, encode(body), "application/apply-patch+yaml"))

    def create(
        self,
        kind: Kind,
        body: ApiObject,
        *,
        namespace: str,
        name: str = "",
        subresource: str = "",
        dry_run: bool = False,
        manager: str = FIELD_MANAGER,
        is_strict: bool = True,
    ) -> ApiObject:
        """`name` is that of the object whose subresource is meant."""
        path = object_path(kind, namespace, name, subresource) if subresource else collection_path(kind, namespace)
        # Where the server makes up the name, a second attempt would make a second object.
        repeatable = dry_run or bool(dig(body, "metadata", "name")) or not dig(body, "metadata", "generateName")
        path = _write_path(path, manager, dry_run, is_strict)
        return self.fetch(Request("POST", path, encode(body), repeatable=repeatable))

    def replace(self, kind: Kind, body: ApiObject, subresource: str = "", *, manager: str = FIELD_MANAGER) -> ApiObject:
        path = _write_path(_path_of(kind, body, subresource), manager, dry_run=False)
        return self.fetch(Request("PUT", path, encode(body)))

    def json_patch(
        self,
        kind: Kind,
        namespace: str,
        name: str,
        operations: Sequence[Mapping[str, Any]],
        *,
        manager: str,
        dry_run: bool = False,
        is_strict: bool = True,
    ) -> ApiObject:
        path = _write_path(object_path(kind, namespace, name), manager, dry_run, is_strict)
        repeatable = dry_run or _is_repeatable(operations)
        return self.fetch(
            Request("PATCH", path, encode(operations), "application/json-patch+json", repeatable=repeatable)
        )

    def merge_patch(
        self,
        kind: Kind,
        namespace: str,
        name: str,
        patch: Mapping[str, Any],
        *,
        manager: str = FIELD_MANAGER,
        subresource: str = "",
    ) -> ApiObject:
        path = _write_path(object_path(kind, namespace, name, subresource), manager, dry_run=False)
        return self.fetch(Request("PATCH", path, encode(patch), "application/merge-patch+json"))

    def delete(
        self,
        kind: Kind,
        namespace: str,
        name: str,
        *,
        uid: str | None,
        propagation: str = "Background",
        grace_period: int | None = None,
    ) -> ApiObject | None:
        """The object, if it lingers. Another object under the same name is left alone, with a 409."""
        options = {
            "propagationPolicy": propagation,
            "preconditions": {"uid": uid} if uid else None,
            "gracePeriodSeconds": grace_period,
        }
        try:
            answer = self.fetch(Request("DELETE", object_path(kind, namespace, name), encode(options)))
        except ApiError as refusal:
            if refusal.says_absent(kind.plural, name):
                return None
            raise
        # Some kinds answer with the object even though it is gone.
        return answer if dig(answer, "metadata", "deletionTimestamp") else None


def _path_of(kind: Kind, body: ApiObject, subresource: str = "") -> str:
    metadata = body.get("metadata") or {}
    if not metadata.get("name"):
        raise error(f"The {kind.name} has no name")
    return object_path(kind, metadata.get("namespace", ""), metadata["name"], subresource)


def _write_path(path: str, manager: str, dry_run: bool, is_strict: bool = True) -> str:
    """Unless the write `is_strict`, the server drops the fields that it does not know."""
    validation = "Strict" if is_strict else "Ignore"
    return with_query(
        path, {"fieldManager": manager, "fieldValidation": validation, "dryRun": "All" if dry_run else ""}
    )


def _is_repeatable(operations: Sequence[Mapping[str, Any]]) -> bool:
    """Adding to a list or removing from it would act again, unless the patch is tied to one version of the object."""
    if any(each["path"] == "/metadata/resourceVersion" for each in operations):
        return True
    steps = (each["path"].rpartition("/")[2] for each in operations if each["op"] not in ("replace", "test"))
    return not any(step == "-" or step.isdecimal() for step in steps)
