"""Resource blocks for API objects, whether imported from a cluster or converted from YAML."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias

from msgspec import Struct, field

from hclk8s.config.decode import ArgumentError, Arguments
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.trees import leaves, with_value
from hclk8s.hcl.values import nfc
from hclk8s.hcl.writer import Comment, Item, NewAttribute, NewBlock, Raw, write_blocks
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.generate import secret_values
from hclk8s.mapping.generate.cleaning import cleaned, is_live, scaled_objects, with_account_settings
from hclk8s.mapping.generate.labels import Labels
from hclk8s.mapping.generate.references import named_objects, rank_of
from hclk8s.mapping.generate.repetition import repeated
from hclk8s.mapping.generate.typed_block import typed_items, with_needed_defaults
from hclk8s.mapping.manifest_object import is_secret
from hclk8s.mapping.names import snake_case
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, dig, group_of
from hclk8s.mapping.typed import TypedResource
from hclk8s.mapping.untyped import MANIFEST_TYPES, PATCH_TYPES
from hclk8s.mapping.validation import check_object
from hclk8s.mapping.yaml_documents import write_document

#: A resource's type and name.
Address: TypeAlias = tuple[str, str]

_MANIFEST, _YAML = "kubernetes_manifest", "kubectl_manifest"
#: The types whose name is not at `metadata[0].name`.
_NAME_ATTRIBUTES = {
    _MANIFEST: "manifest.metadata.name",
    _YAML: "name",
    "kubernetes_validating_admission_policy_v1": "metadata.name",
}
_FIRST_FIELDS = {"apiVersion": -5, "kind": -4, "metadata": -3, "name": -2, "namespace": -1}


class Generated(NamedTuple):
    text: str
    #: The block of each object.
    addresses: dict[Identity, Address]
    #: The values of the variables that stand for Secrets' data. They are not in the text.
    variables: dict[str, str]
    #: What `text` is made of.
    blocks: Sequence[NewBlock] = ()


class _Draft(Struct):
    identity: Identity
    #: What the block is to say, apart from a Secret's data.
    object: ApiObject
    secret_data: dict[str, str]
    type_name: str = _MANIFEST
    typed: tuple[TypedResource, Arguments] | None = None
    references: dict[ApiPath, Raw] = field(default_factory=dict)


def generate(
    objects: Sequence[ApiObject],
    catalog: Catalog,
    *,
    typed: bool,
    secrets: Literal["ignore", "variables"],
    taken: Set[str] = frozenset(),
    addresses: Mapping[Identity, Address] = MappingProxyType({}),
    keys: Mapping[Identity, int | str] = MappingProxyType({}),
    provider_alias: str = "",
    autoscalers: Sequence[ApiObject] = (),
) -> Generated:
    """Formatted HCL for the objects, in the provider's types or, if `typed`, in ours too.

    With `secrets="ignore"` the blocks are to adopt the objects as they are; with "variables", to make them anew.
    `taken` has the addresses in use, as `TYPE.NAME` or `var.NAME`. `addresses` has the blocks that an object must
    get, and those of other objects, to refer to. Objects that share one differ in their `keys`.
    `autoscalers` may scale the objects without being among them.
    """
    generator = _Generator(catalog, typed, secrets == "variables", provider_alias, taken, addresses)
    return generator.run(objects, keys, autoscalers)


def convert(objects: Sequence[ApiObject], catalog: Catalog, *, typed: bool, namespace: str = "") -> Generated:
    """HCL that makes what `kubectl apply` would make of the objects. The catalog learns their definitions."""
    if not objects:
        raise error("Nothing to convert", "The input holds no Kubernetes object. Did the command that made it fail?")
    for each in objects:
        if (group_of(each["apiVersion"]), each["kind"]) == ("apiextensions.k8s.io", "CustomResourceDefinition"):
            catalog.add_definition(each)
    return generate([_placed(each, namespace, catalog) for each in objects], catalog, typed=typed, secrets="variables")


def _placed(api_object: ApiObject, namespace: str, catalog: Catalog) -> ApiObject:
    """A kind that nothing here defines is taken to be namespaced, as most are. For any other, the name does no harm."""
    kind, metadata = catalog.kind(api_object["apiVersion"], api_object["kind"]), api_object.get("metadata")
    if not namespace or not isinstance(metadata, dict) or metadata.get("namespace") or (kind and not kind.namespaced):
        return api_object
    return api_object | {"metadata": metadata | {"namespace": namespace}}


class _Generator:
    def __init__(
        self,
        catalog: Catalog,
        own_types: bool,
        converting: bool,
        provider_alias: str,
        taken: Set[str],
        addresses: Mapping[Identity, Address],
    ) -> None:
        self.catalog = catalog
        self.own_types = own_types
        self.converting = converting
        self.provider_alias = provider_alias
        self.addresses = {identity: address for identity, address in addresses.items() if address[0] not in PATCH_TYPES}
        self.labels = Labels([*taken, *map(".".join, addresses.values())])
        self.variables: dict[str, str] = {}

    def run(
        self, objects: Sequence[ApiObject], keys: Mapping[Identity, int | str], autoscalers: Sequence[ApiObject]
    ) -> Generated:
        by_identity = self._by_identity(objects)
        scaled = scaled_objects([*objects, *autoscalers])
        drafts = []
        for identity, api_object in sorted(by_identity.items(), key=lambda entry: rank_of(entry[1])):
            kept = self._cleaned(identity, api_object, identity in scaled, by_identity)
            drafts.append(self._draft(identity, kept, api_object if is_live(api_object) else None))
        ranks = {draft.identity: rank_of(draft.object) for draft in drafts}
        referred_to = {target for draft in drafts for target in self._refer(draft, ranks, keys)}
        blocks: list[NewBlock] = []
        instances: dict[Address, dict[int | str, NewBlock]] = {}
        for draft in drafts:
            blocks += self._blocks(draft, draft.identity in referred_to)
            if draft.identity in keys:
                instances.setdefault(self.addresses[draft.identity], {})[keys[draft.identity]] = blocks.pop()
        blocks += [block for each in instances.values() for block in repeated(each, self.labels)]
        blocks.sort(key=lambda block: block.type != "variable")
        return Generated(
            write_blocks(blocks), {each: self.addresses[each] for each in by_identity}, self.variables, blocks
        )

    def _by_identity(self, objects: Sequence[ApiObject]) -> dict[Identity, ApiObject]:
        found: dict[Identity, ApiObject] = {}
        for position, each in enumerate(objects, 1):
            name, prefix, namespace = (dig(each, "metadata", key) for key in ("name", "generateName", "namespace"))
            if not (name or prefix) or not all(isinstance(text, str | None) for text in (name, prefix, namespace)):
                detail = f"Object {position}, of kind {each['kind']}, needs a string as its name and its namespace."
                raise error("Invalid manifest", detail)
            kind = self.catalog.kind(each["apiVersion"], each["kind"])
            if kind is not None:
                namespace = (namespace or "default") if kind.namespaced else ""
            # No real name has a slash, so objects that share a generateName stay apart.
            identity = Identity(
                group_of(each["apiVersion"]), each["kind"], namespace or "", name or f"{prefix}/{position}"
            )
            if found.setdefault(identity, each) != each:
                raise error(f"{identity} is described twice", "The two differ. Remove one of them.")
        return found

    def _cleaned(
        self, identity: Identity, api_object: ApiObject, autoscaled: bool, others: Mapping[Identity, ApiObject]
    ) -> ApiObject:
        shape = self.catalog.shape(api_object["apiVersion"], api_object["kind"])
        try:
            kept = cleaned(api_object, shape, autoscaled=autoscaled)
        except ArgumentError as failure:
            raise failure.at(None, str(identity)) from None
        if not identity.namespace:
            kept["metadata"] = {name: value for name, value in kept["metadata"].items() if name != "namespace"}
        return with_account_settings(kept, identity.namespace, others) if self.converting else kept

    def _draft(self, identity: Identity, kept: ApiObject, live: ApiObject | None) -> _Draft:
        """Chooses the most specific type that can say all that the object does."""
        draft = _Draft(identity, kept, kept.pop("data", {}) if is_secret(kept) else {})
        wanted = self.addresses.get(identity, ("", ""))[0]
        values = [value for _, value in leaves(kept)]
        # HCL normalises every string, and a kubernetes_manifest drops nulls. A Secret's variables need HCL, though.
        fits_hcl = bool(draft.secret_data) or all(nfc(value) == value for value in values if isinstance(value, str))
        if wanted not in MANIFEST_TYPES and (fits_hcl or wanted):
            draft.typed = self._typed(draft, live, wanted)
        if draft.typed:
            draft.type_name = draft.typed[0].name
        elif wanted == _YAML or (not wanted and not draft.secret_data and (not fits_hcl or None in values)):
            draft.type_name = _YAML
        if not wanted:
            name = identity.name.partition("/")[0]
            if not draft.typed:  # The type does not say what it is.
                name = f"{snake_case(identity.kind)} {name}"
            label = self.labels.claim(draft.type_name, name, qualifier=identity.namespace, noun=identity.kind)
            self.addresses[identity] = (draft.type_name, label)
        return draft

    def _typed(self, draft: _Draft, live: ApiObject | None, wanted: str) -> tuple[TypedResource, Arguments] | None:
        api_version, kind = draft.object["apiVersion"], draft.object["kind"]
        shape = self.catalog.shape(api_version, kind)
        if wanted:
            resource_type = self.catalog.resource_type(wanted, api_version)
        else:
            resource_type = self.catalog.type_for(api_version, kind, not self.own_types)
        # A mistake goes into a manifest as it is, where validation will point at it.
        if resource_type is not None and (live is not None or not check_object(draft.object, shape)):
            api_object = with_needed_defaults(draft.object, live, resource_type.root, shape)
            provider_only = not (self.own_types or wanted)
            arguments, unsayable = resource_type.arguments_for(api_object, provider_only, explicit=True)
            if not unsayable:
                if self.catalog.needs_api_version(resource_type):
                    arguments["api_version"] = api_version
                return resource_type, arguments
        if wanted:
            raise error(f"{wanted} cannot say all that {draft.identity} holds", f"Import it as a {_MANIFEST}.")
        return None

    def _refer(
        self, draft: _Draft, ranks: Mapping[Identity, int], keys: Mapping[Identity, int | str]
    ) -> list[Identity]:
        targets = []
        shape = self.catalog.shape(draft.object["apiVersion"], draft.object["kind"])
        for path, named in named_objects(draft.object, shape, draft.identity.namespace):
            target = named if named in self.addresses else named._replace(namespace="")
            # A repeated block may hold kinds of any rank, so a reference to one could make a cycle.
            if target in self.addresses and target not in keys and ranks.get(target, -1) < ranks[draft.identity]:
                type_name, label = self.addresses[target]
                attribute = _NAME_ATTRIBUTES.get(type_name, "metadata[0].name")
                draft.references[path] = Raw(f"{type_name}.{label}.{attribute}")
                targets.append(target)
        return targets

    def _blocks(self, draft: _Draft, referred_to: bool) -> list[NewBlock]:
        variables = []
        if self.converting:
            variables = secret_values.secret_variables(draft.identity, draft.secret_data, self._variable_name)
            self.variables |= {each.name: each.value for each in variables}
        items: list[Item] = []
        if self.provider_alias:
            items.append(NewAttribute("provider", Raw(f"{draft.type_name.partition('_')[0]}.{self.provider_alias}")))
        if draft.typed:
            resource_type, arguments = draft.typed
            arguments = arguments | secret_values.typed_data(variables)
            if referred_to and self.converting and "wait_until_bound" in resource_type.schema.attributes:
                arguments["wait_until_bound"] = False  # It may bind only once the pod that refers to it exists.
            items += typed_items(resource_type, arguments, draft.object, draft.references)
        else:
            items += _yaml_items(draft) if draft.type_name == _YAML else _manifest_items(draft, variables)
        if draft.secret_data and not self.converting:
            ignored = {_MANIFEST: ["manifest.data"], _YAML: ["yaml_body"]}.get(draft.type_name, ["data", "binary_data"])
            items += secret_values.ignoring(ignored, list(draft.secret_data))
        elif dig(draft.object, "metadata", "annotations", "helm.sh/resource-policy") == "keep":
            items.append(NewBlock("lifecycle", (), [NewAttribute("prevent_destroy", True)]))
        declarations = [secret_values.variable_block(draft.identity, each) for each in variables]
        return [*declarations, NewBlock("resource", self.addresses[draft.identity], items)]

    def _variable_name(self, words: str) -> str:
        return self.labels.claim("var", words, noun="secret")


def _manifest_items(draft: _Draft, variables: list[secret_values.SecretVariable]) -> list[Item]:
    manifest = draft.object
    if draft.identity.namespace:  # The provider demands it.
        manifest = with_value(manifest, ("metadata", "namespace"), draft.identity.namespace)
    manifest = _ordered(from_plain(manifest))
    for path, reference in draft.references.items():
        manifest = with_value(manifest, path, reference)
    if variables:
        manifest["data"] = secret_values.manifest_data(variables)
    return [NewAttribute("manifest", manifest)]


def _yaml_items(draft: _Draft) -> list[Item]:
    note = Comment("YAML keeps the nulls and unnormalised Unicode that a kubernetes_manifest would change.")
    return [note, NewAttribute("yaml_body", write_document(draft.object, ascii_only=True))]


def _ordered(value: Any) -> Any:
    """The object with what identifies it first, at any depth."""
    if isinstance(value, list):
        return [_ordered(each) for each in value]
    if isinstance(value, dict):
        return {name: _ordered(value[name]) for name in sorted(value, key=lambda name: _FIRST_FIELDS.get(name, 0))}
    return value
