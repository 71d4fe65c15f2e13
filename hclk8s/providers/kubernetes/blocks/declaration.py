"""One instance of a block, evaluated: the API object that it asks for, and the way back to its source."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Iterator
from functools import cached_property

from hclk8s.base.redaction import Redactor, Secrecy
from hclk8s.base.structs import Opaque, replace
from hclk8s.cluster.secrets import learn_secrets
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.decode import ArgumentError, Arguments, locate
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.model.redacting import concealed_where
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, Span
from hclk8s.hcl.trees import dotted, leaves, texts_in, without_paths
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.mapping.arguments import restated
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.manifest_object import IDENTITY_PATHS, is_secret
from hclk8s.mapping.objects import FIELD_MANAGER, PROVIDERS_MANAGER, ApiObject, ApiPath, Identity, Kind, dig, group_of
from hclk8s.mapping.provider_view import ProviderView
from hclk8s.mapping.resource_type import ResourceType
from hclk8s.mapping.shape import Shape
from hclk8s.mapping.typed import TypedResource
from hclk8s.mapping.untyped import PATCH_TYPES
from hclk8s.mapping.validation import Problem, check_object
from hclk8s.providers.kubernetes.blocks.patches import patch_wanted
from hclk8s.providers.kubernetes.diff.fields import MISSING, Index, children, shape_at, to_field_paths
from hclk8s.providers.kubernetes.diff.last_applied import last_applied_text
from hclk8s.providers.kubernetes.diff.patch_managers import own_manager
from hclk8s.providers.kubernetes.diff.renames import Renames
from hclk8s.providers.kubernetes.diff.revisions import revisions, sent_revisions
from hclk8s.providers.kubernetes.diff.secrecy import exposed, marked_manifest, sensitive_fields, texts_at, without_copy
from hclk8s.providers.kubernetes.diff.strictness import Strictness
from hclk8s.providers.kubernetes.diff.wanted import Wanted
from hclk8s.state.records import FieldPath, ObjectRecord

#: The cluster makes this one in every namespace, so finding it there is no surprise.
_CLAIMING_TYPES = frozenset({"kubernetes_default_service_account", "kubernetes_default_service_account_v1"})
_NAMES: tuple[FieldPath, ...] = (
    ("f:apiVersion",),
    ("f:kind",),
    ("f:metadata", "f:name"),
    ("f:metadata", "f:namespace"),
)


def _is_base64(text: str) -> bool:
    try:
        base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)
    except ValueError:
        return False
    return True


def _last_item(path: FieldPath) -> FieldPath:
    return path[: max((end for end, step in enumerate(path, 1) if step[0] != "f"), default=0)]


class Declaration(Opaque, dict=True):
    node: ResourceNode
    address: InstanceAddress
    type: ResourceType
    arguments: Arguments
    desired: Desired
    #: None while the kind is unknown, or not yet served.
    kind: Kind | None
    shape: Shape
    redactor: Redactor
    strict: Strictness | None = None
    view: ProviderView | None = None

    @property
    def is_patch(self) -> bool:
        return self.address.type in PATCH_TYPES

    @property
    def claims_existing(self) -> bool:
        return self.is_patch or self.address.type in _CLAIMING_TYPES

    @cached_property
    def identity(self) -> Identity | None:
        """None while a part of it is unknown, or the name is yet to be generated."""
        return self.identity_named(dig(self.desired.object, "metadata", "name"))

    def teach(self) -> None:
        """Tell the redactor the block's secrets, and the names that messages about its object need."""
        desired, api_object = self.desired, self.desired.object
        learn_secrets(api_object, self.redactor)
        learnt = ("data",) if is_secret(api_object) else None
        values = (dig(api_object, *path) for path in (*desired.sensitive, *desired.write_only) if path[:1] != learnt)
        self.redactor.learn((text for each in values for text in texts_in(each)), Secrecy.DERIVED)
        self.redactor.learn_names(text for path in IDENTITY_PATHS for text in texts_in(dig(api_object, *path)))

    def teach_live(self, record: ObjectRecord | None, live: ApiObject | None) -> None:
        """Tell it what the live object holds where a value is or was sensitive, since a message may quote that."""
        if record and live:
            self.redactor.learn(self._live_secrets(record, live), Secrecy.DERIVED)

    def _live_secrets(self, record: ObjectRecord, live: ApiObject) -> set[str]:
        paths = exposed(record, live, self.shape, self.desired.object, self.wanted().sensitive)
        return set(texts_at(paths, live, self.shape))

    def identity_named(self, name: object) -> Identity | None:
        api_object = self.desired.object
        api_version, kind = api_object.get("apiVersion"), api_object.get("kind")
        namespace = dig(api_object, "metadata", "namespace") or ""
        if isinstance(api_version, str) and isinstance(kind, str) and isinstance(namespace, str):
            return Identity(group_of(api_version), kind, namespace, name) if isinstance(name, str) else None
        return None

    @property
    def name_prefix(self) -> str | None:
        """`generate_name`, where that decides the name."""
        metadata = self.desired.object.get("metadata")
        prefix = dig(metadata, "generateName") if not dig(metadata, "name") else None
        return prefix if isinstance(prefix, str) else None

    def named(self, identity: Identity) -> Declaration:
        """The same, about an object whose name was generated or is ignored."""
        if identity == self.identity:
            return self
        metadata = self.desired.object["metadata"] | {"name": identity.name}
        if identity.namespace:
            metadata["namespace"] = identity.namespace
        return replace(self, desired=replace(self.desired, object=self.desired.object | {"metadata": metadata}))

    def continuing(self, record: ObjectRecord | None) -> Declaration:
        """The same, about the record's object if the block leaves the name to what was there before."""
        if record is None or record.identity == self.identity:
            return self
        lifecycle, ignored = self.node.resource.lifecycle, self.ignored_api_paths(self.desired.object)
        keeps_all = lifecycle.ignore_all or bool({("metadata",), ("metadata", 0)} & {*lifecycle.ignore_changes})
        keeps = {
            part: keeps_all or any(("metadata", part)[: len(each)] == each for each in ignored)
            for part in ("name", "namespace", "generateName")
        }
        name = dig(self.desired.object, "metadata", "name")
        if self.name_prefix is not None:
            used = dig(record.sent, "metadata", "generateName")
            is_same_prefix = (
                used == self.name_prefix if used else record.identity.name.startswith(self.name_prefix[:58])
            )
            keeps["name"] = keeps["generateName"] or is_same_prefix
        identity = self.identity_named(record.identity.name if keeps["name"] else name)
        if identity and keeps["namespace"]:
            identity = identity._replace(namespace=record.identity.namespace)
        return self.named(record.identity) if identity == record.identity else self

    def wanted(self, record: ObjectRecord | None = None, live: ApiObject | None = None) -> Wanted:
        """What to compare and send. Without a live object nothing is ignored, as there is no value to keep."""
        if live and record and self.node.resource.lifecycle.ignore_changes:
            renames = Renames(self.desired, record, live, self.shape)
            desired = renames.carrying(self.ignored_api_paths(self.desired.object))
            return replace(self, desired=desired)._wanted(record, live)
        return self._wanted(record, live)

    def _wanted(self, record: ObjectRecord | None, live: ApiObject | None) -> Wanted:
        desired, shape = self.desired, self.shape
        api_object = self.type.align_sets(desired.object, live) if live else desired.object
        wanted = Wanted(
            api_object,
            shape,
            desired.manager or FIELD_MANAGER,
            sensitive=sensitive_fields(desired.sensitive, desired.object, shape),
            implied=lambda: to_field_paths((*desired.implied, *restated(desired.object)), desired.object, shape),
            ignored=self._ignored(record, live) if live and record else (),
            computed=to_field_paths(desired.computed, desired.object, shape) if live else (),
            strict=self.strict,
            last_applied=last_applied_text(desired.written),
        )
        if self.is_patch and desired.manager in (None, PROVIDERS_MANAGER):
            wanted = replace(wanted, manager=PROVIDERS_MANAGER, spare_manager=own_manager(record))
        return patch_wanted(wanted) if self.is_patch else wanted

    def _ignored(self, record: ObjectRecord, live: ApiObject) -> tuple[FieldPath, ...]:
        desired, shape, lifecycle = self.desired, self.shape, self.node.resource.lifecycle
        if not (lifecycle.ignore_all or lifecycle.ignore_changes or desired.ignored or desired.write_only):
            return ()
        sent_at = sent_revisions(record, desired)
        due = zip(desired.write_only, revisions(desired).items(), strict=True)
        unrevised = [path for path, (name, revision) in due if sent_at.get(name) == revision]
        paths = list(to_field_paths((*desired.ignored, *unrevised), desired.object, shape))
        if lifecycle.ignore_all:
            paths += [("f:" + name,) for name in {**desired.object, **live} if name != "status"]
        for path in lifecycle.ignore_changes:
            # An index counts the configuration's blocks; only where there is no such block does it count the object's.
            declared = to_field_paths(self._api_paths(path, desired.object), desired.object, shape)
            paths += declared or to_field_paths(self._api_paths(path, live), live, shape)
        # A list item that is only now added has no value to keep, and is sent whole.
        held = Index(live, shape)
        return tuple(
            dict.fromkeys(path for path in self._sparing_names(paths) if held.at(_last_item(path)) is not MISSING)
        )

    def _sparing_names(self, paths: Iterable[FieldPath]) -> Iterator[FieldPath]:
        for path in paths:
            if path == ("f:metadata",):
                declared = children(self.desired.object["metadata"], shape_at(self.shape, path))
                steps = {*declared, "f:labels", "f:annotations"}
                yield from self._sparing_names((*path, step) for step in sorted(steps))
            elif path not in _NAMES:
                yield path

    def ignored_api_paths(self, api_object: ApiObject) -> list[ApiPath]:
        ignored = self.node.resource.lifecycle.ignore_changes
        return [found for path in ignored for found in self._api_paths(path, api_object)]

    def _api_paths(self, path: ValuePath, api_object: ApiObject) -> list[ApiPath]:
        try:
            return self.type.api_paths(path, api_object)
        except ArgumentError as failure:
            raise failure.at(self.node.resource.lifecycle.span or self.node.resource.span) from None

    def fixes_replicas(self) -> bool:
        """Whether every apply would put `replicas` back to what the block says."""
        if dig(self.desired.object, "spec", "replicas") is None or self.node.resource.lifecycle.ignore_all:
            return False
        unheeded = (*self.ignored_api_paths(self.desired.object), *self.desired.ignored, *self.desired.computed)
        return not {("spec",), ("spec", "replicas")} & {*unheeded}

    def attributes(
        self,
        live: ApiObject | None,
        record: ObjectRecord | None = None,
        *,
        changing: bool = False,
        everything: bool = False,
    ) -> Value:
        """What references see, where an ignored argument has its live value. That stays hidden if it was sensitive."""
        only = None if everything or self.node.resource.lifecycle.postconditions else self.node.used_attributes
        if only is not None and not only:
            return {}
        arguments, lifecycle = self.arguments, self.node.resource.lifecycle
        kept: set[str] = set()
        if live and (lifecycle.ignore_all or lifecycle.ignore_changes):
            if record and (record.sensitive or record.once_sensitive):
                kept = self._live_secrets(record, live)
            by_name = (path for path in lifecycle.ignore_changes if isinstance(path[-1], str) or len(path) == 2)
            paths = (path if isinstance(path[-1], str) else path[:1] for path in by_name)
            arguments = {} if lifecycle.ignore_all else without_paths(arguments, paths)
        if live and self.desired.sensitive:
            live = without_copy(live)
        values = self.viewed(self.type.attributes(arguments, live, changing=changing, only=only))
        if kept:
            values = {name: concealed_where(each, kept.__contains__) for name, each in values.items()}
        return values | {"manifest": marked_manifest(values["manifest"])} if "manifest" in values else values

    def viewed(self, values: dict[str, Value]) -> dict[str, Value]:
        """The attributes as the provider has them, if Terraform shares the state."""
        if self.view and isinstance(self.type, TypedResource) and self.type.in_provider:
            return self.view.of(self.address.type, self.type.root, values)
        return values

    def check_ignore_changes(self) -> None:
        """Raises if it names an argument that the type lacks."""
        self.ignored_api_paths(self.desired.object)

    def schema_problems(self) -> list[Problem]:
        self.check_ignore_changes()
        huge = (path for path, value in leaves(self.desired.object) if type(value) is int and abs(value) >= 2**63)
        problems = [Problem(path, "This number is too large for the API, which has 64 bits.") for path in huge]
        problems += [Problem(path, "This must be base64, as base64encode() gives.") for path in self._not_base64()]
        return problems or ([] if self.is_patch else check_object(self.desired.object, self.shape))

    def _not_base64(self) -> Iterator[ApiPath]:
        """The server answers these with a 500, as if the fault were its own."""
        for name in ("data", "binaryData"):
            if self.shape.child(name).items.type == "bytes":
                values = leaves(self.desired.object.get(name), (name,))
                yield from (path for path, value in values if isinstance(value, str) and not _is_base64(value))

    def refused_by_schema(self, problems: Iterable[Problem]) -> DiagnosticError:
        summaries = {True: "Unknown field", False: "Invalid object"}
        return DiagnosticError(
            *(self.says(summaries[each.unknown_field], each.message, each.path) for each in problems)
        )

    def span_at(self, path: ApiPath) -> Span:
        resource = self.node.resource
        return locate(resource.body, self.type.argument_path(path, self.desired.object)) if path else resource.span

    def says(self, summary: str, detail: str, path: ApiPath = (), severity: Severity = Severity.ERROR) -> Diagnostic:
        return Diagnostic(summary, detail, self.span_at(path), str(self.address), severity)

    def not_in_force(self, paths: Iterable[FieldPath]) -> list[Diagnostic]:
        detail = "The server drops it, or gives it another value. A feature gate or a webhook may be the cause."
        places = map(Index(self.desired.object, self.shape).api_path, paths)
        return [self.warning(f"{dotted(place)} is not in force", detail, place) for place in places]

    def error(self, summary: str, detail: str, path: ApiPath = ()) -> DiagnosticError:
        return DiagnosticError(self.says(summary, detail, path))

    def warning(self, summary: str, detail: str, path: ApiPath = ()) -> Diagnostic:
        return self.says(summary, detail, path, Severity.WARNING)

    def warnings(self) -> Iterator[Diagnostic]:
        """What every plan and `validate` say of the block."""
        if self.type.warning:
            yield self.warning("Deprecated resource type", self.type.warning)
        for path in self.desired.unknown_fields:
            detail = f"The kind has no field {'.'.join(map(str, path))}, so it has no effect."
            yield self.warning("Unknown field is left out", detail, path)
        if extra := self.desired.extra_documents:
            detail = (
                f"yaml_body holds {extra + 1} documents. To apply them all, use kubectl_file_documents and for_each."
            )
            yield self.warning("Only the first document is applied", detail)

    def unserved(self) -> DiagnosticError:
        api_object = self.desired.object
        return self.error(
            "Unknown kind",
            f'The cluster serves no kind "{api_object["kind"]}" in {api_object["apiVersion"]}, '
            "and this plan creates no CustomResourceDefinition for it.",
            ("kind",),
        )

    def unpatchable(self) -> DiagnosticError:
        return self.error(f"{self.identity} does not exist", "This resource patches an object, and cannot make one.")
