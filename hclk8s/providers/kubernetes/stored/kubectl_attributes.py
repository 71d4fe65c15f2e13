"""A `kubectl_manifest` as its providers store it. They find drift by a fingerprint of the declared fields."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hclk8s.config.decode import ArgumentError, Arguments
from hclk8s.config.versions import newest_allowed
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.plain import from_plain, to_plain
from hclk8s.hcl.trees import leaves, with_value, without_paths
from hclk8s.hcl.values import is_known, sensitive
from hclk8s.mapping.assigned import LAST_APPLIED
from hclk8s.mapping.field_paths import self_link
from hclk8s.mapping.kubectl_manifest import KubectlManifest, written_object
from hclk8s.mapping.manifest_object import IDENTITY_PATHS, is_secret
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.mapping.yaml_documents import write_document
from hclk8s.plugins.install.lock_file import read_lock_file
from hclk8s.plugins.sources import ProviderSource
from hclk8s.providers.kubernetes.diff.secrecy import WITHHELD
from hclk8s.state.records import ObjectRecord

FINGERPRINTS = ("live_manifest_incluster", "yaml_incluster")
_DEFAULTS = dict.fromkeys(("apply_only", "force_conflicts", "force_new", "server_side_apply"), False) | {
    "validate_schema": True,
    "wait_for_rollout": True,
}
#: The providers' fingerprints leave these out.
_NOT_COMPARED = (
    "status",
    *(f"metadata.{name}" for name in ("finalizers", "initializers", "ownerReferences", "creationTimestamp")),
    *(f"metadata.{name}" for name in ("generation", "resourceVersion", "uid", "managedFields")),
    f"metadata.annotations.{LAST_APPLIED}",
)
_OF_THE_PARSED_BODY = ("yaml_body", "override_namespace", "sensitive_fields")
#: No object has this version, so the server refuses a body that names it.
_NEVER_APPLIED = "1"


def kubectl_attributes(arguments: Arguments, live: ApiObject, source: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Secrets included. `source` says which of the two providers it is."""
    attributes: dict[str, Any] = _DEFAULTS | ({} if _is_gavinbunneys(source) else {"field_manager": "kubectl"})
    attributes |= {name: each for name, each in to_plain(arguments).items() if each is not None}
    if isinstance(attributes.get("timeouts"), list):
        attributes["timeouts"] = next(iter(attributes["timeouts"]), None)
    for field in dig(attributes, "wait_for", 0, "field") or ():
        field["value_type"] = field.get("value_type") or "eq"
    body, metadata = written_object(attributes), live["metadata"]
    # Writing each unchanged body anew would be two fifths of an apply in the benchmark's platform folder.
    is_same_body = all((attributes.get(name) or None) == (stored.get(name) or None) for name in _OF_THE_PARSED_BODY)
    return attributes | {
        "id": self_link(body["apiVersion"], body["kind"], metadata.get("namespace", ""), metadata["name"]),
        "api_version": body["apiVersion"],
        "kind": body["kind"],
        # A change to either of these replaces the object, and the provider takes them from the body as it is written.
        **{name: body["metadata"].get(name) or "" for name in ("name", "namespace")},
        **dict.fromkeys(("uid", "live_uid"), metadata.get("uid", "")),
        "yaml_body_parsed": (is_same_body and stored.get("yaml_body_parsed")) or _parsed(body, attributes, source),
        **_fingerprints(body, live, attributes, source),
    }


def later_defaults(folder: Path, source: str) -> dict[str, Any]:
    """The default that alekc's provider gained in 2.2, if the lock file has such a version. No other could read it."""
    with suppress(DiagnosticError):
        locked = read_lock_file(folder)
        chosen = locked.get(ProviderSource.parse(source).among(locked))
        if chosen and not _is_gavinbunneys(source) and newest_allowed([chosen.version], ">= 2.2"):
            return {"upgrade_api_version": False}
    return {}


def kubectl_without_secrets(
    kubectl: KubectlManifest, attributes: Mapping[str, Any], live: ApiObject | None, source: str, *, is_marked: bool
) -> dict[str, Any]:
    """`is_marked` says that all of the body is sensitive.

    A secret becomes `{}`, since that alone leaves its key out of the fingerprint, which would hold a digest of it.
    """
    names = ("yaml_body", "override_namespace", "sensitive_fields", "mask_paths")
    arguments = {name: from_plain(attributes[name]) for name in names if attributes.get(name)}
    if is_marked:
        arguments["yaml_body"] = sensitive(arguments["yaml_body"])
    if "yaml_body" in arguments:
        with suppress(ArgumentError):
            api_object, hidden = kubectl.encoded(arguments)
            if not hidden:
                return dict(attributes)
            return _with_stand_in(attributes, _emptied(api_object, hidden), live, source)
    # Nothing says what is secret in a body that cannot be read.
    named: ApiObject = {"apiVersion": attributes.get("api_version"), "kind": attributes.get("kind"), "metadata": {}}
    return _with_stand_in(attributes, named, None, source)


def arguments_of(record: ObjectRecord, sent: ApiObject, declared: Arguments) -> Arguments | None:
    """Arguments that would have made the record. None if nothing tells which namespace its body has in writing.

    The provider replaces an object if it has stored another. With no instance at all, it only applies the body again.
    """
    if declared and is_known(declared):
        namespace = dig(written_object(to_plain(declared)), "metadata", "namespace") or ""
    elif (namespace := record.identity.namespace) in ("", "default"):
        return None
    body = with_value(sent, ("metadata", "namespace"), namespace)
    return {
        "yaml_body": write_document(body),
        "apply_only": record.keep_on_destroy,
        "delete_cascade": record.propagation,
    }


def as_stand_in(attributes: Mapping[str, Any], source: str) -> dict[str, Any]:
    """For a body that is not the block's own text. Terraform then applies the block's."""
    return _with_stand_in(attributes, written_object(attributes), None, source) | {"yaml_incluster": ""}


def _emptied(api_object: ApiObject, hidden: tuple[ApiPath, ...]) -> ApiObject:
    for path in hidden:
        if path not in IDENTITY_PATHS:
            api_object = with_value(api_object, path, {})
    return api_object


def _with_stand_in(
    attributes: Mapping[str, Any], body: ApiObject, live: ApiObject | None, source: str
) -> dict[str, Any]:
    """Under `ignore_changes` Terraform applies the stored body, so one that lacks something must fail to apply."""
    names = {name: attributes[name] for name in ("name", "namespace") if attributes.get(name)}
    body = without_paths(body, [("metadata", "namespace")])
    body["metadata"] = body["metadata"] | names | {"resourceVersion": _NEVER_APPLIED}
    texts = {"yaml_body": write_document(body), "yaml_body_parsed": _parsed(body, attributes, source)}
    return {**attributes, **texts, **_fingerprints(body, live or body, attributes, source)}


def _parsed(body: ApiObject, attributes: Mapping[str, Any], source: str) -> str:
    secret_parts = ("data",) if _is_gavinbunneys(source) else ("data", "stringData")
    shown = body
    for text in attributes.get("sensitive_fields") or (secret_parts if is_secret(body) else ()):
        *holders, name = text.split(".")
        if isinstance(holder := dig(shown, *holders), dict) and name in holder:
            shown = with_value(shown, (*holders, name), WITHHELD)
    return write_document(shown)


def _fingerprints(body: ApiObject, live: ApiObject, attributes: Mapping[str, Any], source: str) -> dict[str, str]:
    fingerprint = _fingerprint(body, live, (*_NOT_COMPARED, *(attributes.get("ignore_fields") or ())), source)
    return dict.fromkeys(FINGERPRINTS, fingerprint)


def _fingerprint(body: ApiObject, live: ApiObject, left_out: tuple[str, ...], source: str) -> str:
    """The live value of each field that the body names."""
    # The providers put the default namespace into a body that names none.
    keys, found = {"metadata.namespace", *dict(_flattened(body))}, dict(_flattened(live))
    if is_secret(body) and not _is_gavinbunneys(source):
        keys |= {f"data.{path[0]}" for path, _ in leaves(body.get("stringData") or {})}
    prefixes = tuple(f"{each}." for each in left_out)
    values = {key: found[key].strip() for key in sorted(keys & found.keys()) if not f"{key}.".startswith(prefixes)}
    if _is_gavinbunneys(source):
        return _digest(",".join(f"{key}={value}" for key, value in values.items()))
    return "\n".join(f"{key}={_digest(value)}" for key, value in values.items())


def _flattened(tree: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each value by its dotted path, as Go prints it. A list also gives its length."""
    if isinstance(tree, dict):
        for name, child in tree.items():
            if key or child is not None:
                yield from _flattened(child, f"{key}.{name}" if key else name)
    elif isinstance(tree, list):
        yield f"{key}.#", str(len(tree))
        for index, child in enumerate(tree):
            yield from _flattened(child, f"{key}.{index}")
    elif isinstance(tree, bool):
        yield key, str(tree).lower()
    else:
        yield key, "<invalid reflect.Value>" if tree is None else str(tree)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _is_gavinbunneys(source: str) -> bool:
    """Any other is taken for alekc's fork of it."""
    return source.lower().endswith("gavinbunney/kubectl")
