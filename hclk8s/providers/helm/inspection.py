"""Adding to the plugin's plan what happens inside a release: its drift, its objects' changes and its hooks."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hclk8s.base.redaction import Redactor, Secrecy
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.refusals import Refusal, classify, field_path
from hclk8s.engine.model.changes import Action, Drift
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import error, warning
from hclk8s.hcl.values import Value, equal, is_known, unmark, unmark_deep
from hclk8s.mapping.manifest_object import is_secret
from hclk8s.mapping.objects import Identity, dig
from hclk8s.plugins.client import Answer, Client
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.charts import chart_files, digest_of, is_installed_from, local_chart
from hclk8s.providers.helm.differences import Installed, difference, dry_run, installed
from hclk8s.providers.helm.objects import Manifest, hooks_among, manifests_in, with_unknowns
from hclk8s.providers.helm.releases import NotInspectable, ReleaseHistory, Revision
from hclk8s.providers.helm.rendering import RenderError, Rendering, as_install, as_upgrade, with_stand_ins
from hclk8s.providers.helm.values import as_installed, keeping_write_only, secret_values
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.planning import Found
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, ROLLS_PODS, kind_of
from hclk8s.providers.kubernetes.diff.fields import describe

_EVENTS = {
    Action.CREATE: ("pre-install", "post-install"),
    Action.UPDATE: ("pre-upgrade", "post-upgrade"),
    Action.DELETE: ("pre-delete", "post-delete"),
}
CHART_NOTE = "chart"


@dataclass
class Inspection:
    """One release. Its methods revise `change`, and raise `NotInspectable`."""

    run: RunContext
    calls: Calls
    change: ReleaseChange
    history: ReleaseHistory
    #: Gives the plugin's process that has the `manifest` experiment on.
    experimenting: Callable[[], Awaitable[Client]]
    #: Whether something that the release depends on is yet to be applied, which may cure a refusal.
    follows_change: bool = False
    _current: Revision | None = None
    _installed: dict[Identity, Installed] = field(default_factory=dict)

    async def read(self) -> None:
        """Read the installed revision and its live objects."""
        history = self.history
        if history.exists and self.change.record:
            self._current = await history.revision(history.deployed or history.latest)
            manifests = await manifests_in(self._current.manifest, history.namespace, history.reader)
            found = await all_of([installed(each, history.reader) for each in manifests.values()])
            self._installed = dict(zip(manifests, found, strict=True))
        workloads = (each.live for name, each in self._installed.items() if kind_of(name) in ROLLS_PODS)
        self.change = replace(self.change, workloads=tuple(each["metadata"]["uid"] for each in workloads if each))
        if unreadable := [str(name) for name, each in self._installed.items() if each.is_unreadable]:
            obstacle = f"this account may not read {', '.join(unreadable)}"
            self.change = replace(self.change, unchecked=True, obstacle=obstacle)

    async def note_drift(self, found: Found) -> None:
        """Give the change the drift that an upgrade would repair, and warn of the rest."""
        change, stored, current = self.change, _revision_of(found.stored.value), self._current
        drift = list(change.drift)
        if current and stored and current.number > stored and not await self._is_like(stored, found):
            drift.append(Drift(("revision",), "helm", current.time[:19] + ("Z" if current.time.endswith("Z") else "")))
        for identity, each in self._installed.items():
            if each.can_be_repaired:
                drift += (field._replace(path=(str(identity), *field.path)) for field in each.drift or [Drift(())])
            elif each.altered:
                fields = ", ".join(
                    f"{describe(path)}{f' (by {owner.name})' if owner else ''}" for path, owner in each.altered
                )
                detail = (
                    f"It differs from the chart in {fields}. "
                    f"Helm cannot repair a custom resource, so put it back yourself."
                )
                self.run.warnings.append(warning(f"{identity} has drifted", detail, None, str(change.address)))
        self.change = replace(change, drift=tuple(drift))

    async def _is_like(self, stored: int, found: Found) -> bool:
        """Whether the installed revision, which someone else made, has the chart and values of the one in state."""
        assert self._current and found.current
        if stored in self.history.statuses:
            return self._current.is_made_like(await self.history.revision(stored))
        return all(
            equal(*(dig(_metadata(each.value), name) for each in (found.stored, found.current)))
            for name in ("values", "version")
        )

    def is_chart_edited(self, release: Value) -> bool:
        """Also notes the chart's digest in the change."""
        chart, record = local_chart(self.run.configuration.folder, release), self.change.record
        if chart is None:
            return False
        self.change = replace(self.change, chart_digest=digest_of(files := chart_files(chart)))
        if record and CHART_NOTE in record.notes:
            return record.notes[CHART_NOTE] != self.change.chart_digest
        return self._current is not None and not is_installed_from(files, self._current.chart)

    async def describe_deletion(self) -> None:
        await self._describe({}, self._secrets(None))
        await self._note_hooks(Action.DELETE, {}, self.change.prior_attributes)

    async def describe(self, prior: Answer | None, config: Value, release: Value) -> None:
        """`config` is the marked block, and `release` is what the plugin will be given."""
        secrets, is_upgrade = self._secrets(config), self.change.action is Action.UPDATE
        if is_upgrade and prior and self._current:
            prior, release = keeping_write_only(prior, release, self._current.values)
        try:
            rendered = [await self._render(prior if is_upgrade else None, release) for _ in range(2)]
        except RenderError as failure:
            message = self.run.redactor.scrub(str(failure))
            if self.follows_change:
                raise NotInspectable(f"its chart cannot be rendered yet ({message})") from None
            raise error("The chart cannot be rendered", message) from None
        (first, hooks), (second, _) = rendered
        new = {
            name: each._replace(object=with_unknowns(each.object, second[name].object)) if name in second else each
            for name, each in first.items()
        }
        await self._describe(new, secrets)
        if self.change.action is Action.REPLACE:
            await self._note_hooks(Action.DELETE, {}, self.change.prior_attributes)
        await self._note_hooks(Action.UPDATE if is_upgrade else Action.CREATE, hooks, release)
        if is_known(release):
            changed = (each.identity for each in self.change.objects if each.action is not Action.DELETE)
            await all_of([self._ask_server(name, first[name]) for name in changed])

    def _secrets(self, config: Value) -> set[str]:
        """The old values are secret too. State has all of them but the write-only ones, which Helm's record has."""
        secrets = {text for each in (config, self.change.prior_attributes) if each for text in secret_values(each)}
        if self._current and config and isinstance(entries := unmark_deep(config)[0].get("set_wo"), list):
            earlier = [as_installed(each, self._current.values) for each in entries if isinstance(each, dict)]
            secrets.update(secret_values({"set_wo": earlier}))
        self.run.redactor.learn(secrets, Secrecy.DERIVED)
        return secrets

    async def _render(
        self, prior: Answer | None, release: Value
    ) -> tuple[dict[Identity, Manifest], dict[Identity, Manifest]]:
        """The objects, and the hooks."""
        if (filled := with_stand_ins(release)) is None:
            raise NotInspectable("its chart or its values are known only after apply")
        reader, run, namespace = self.history.reader, self.run.workers.run, self.history.namespace
        failure, install = None, Rendering("")
        try:
            install = await run(
                partial(as_install, self.calls.client, filled, await reader.once("capabilities", self._capabilities))
            )
        except RenderError as refusal:
            failure = refusal
        everything = await manifests_in(install.text, namespace, reader)
        hooks = {name: each for name, each in everything.items() if each.hook_events}
        if prior:
            # A chart that looks up its own passwords fails as an upgrade here, since a rendering finds no object.
            with suppress(RenderError):
                upgrade = await run(partial(as_upgrade, await self.experimenting(), self.calls.schema, prior, filled))
                return await manifests_in(upgrade.text, namespace, reader), hooks
        if failure:
            raise failure
        definitions = {} if prior or filled["skip_crds"] else await manifests_in(install.definitions, namespace, reader)
        new = {
            name: each for name, each in definitions.items() if not (each.kind and await reader.live(each.kind, name))
        }
        return new | {name: each for name, each in everything.items() if name not in hooks}, hooks

    async def _capabilities(self) -> Mapping[str, Any]:
        reader = self.history.reader
        kinds = [each.kind for each in await reader.served()]
        versions = {each.api_version for each in kinds} | {f"{each.api_version}/{each.name}" for each in kinds}
        return {"kube_version": (await reader.request(Cluster.version))["gitVersion"], "api_versions": sorted(versions)}

    async def _describe(self, new: dict[Identity, Manifest], secrets: set[str]) -> None:
        old = self._installed
        manifests = (*new.values(), *(each.manifest for each in old.values()))
        given = Redactor() if secrets or any(is_secret(each.object) for each in manifests) else None
        if given:
            given.learn(secrets)
        if self.change.action is Action.REPLACE:
            pairs: list[tuple[Identity, Installed | None, Manifest | None]] = [
                *((name, each, None) for name, each in old.items()),
                *((name, None, each) for name, each in new.items()),
            ]
        else:
            pairs = [(name, old.get(name), new.get(name)) for name in {**old, **new}]
        objects = tuple(filter(None, (difference(*pair, given) for pair in sorted(pairs, key=lambda pair: pair[0]))))
        self.change = replace(self.change, objects=objects, restarts_pods=any(each.restarts_pods for each in objects))

    async def _note_hooks(self, action: Action, hooks: dict[Identity, Manifest], release: Value) -> None:
        if action is Action.DELETE and self._current:
            text = "\n---\n".join(each.get("manifest", "") for each in self._current.hooks)
            hooks = await manifests_in(text, self.history.namespace, self.history.reader)
        if unmark(release["disable_webhooks"])[0] is not True:
            self.change = replace(self.change, hooks=(*self.change.hooks, *hooks_among(hooks, _EVENTS[action])))

    async def _ask_server(self, identity: Identity, manifest: Manifest) -> None:
        """Raise if the server would refuse the object for what the chart declares."""
        old = self._installed.get(identity) if self.change.action is Action.UPDATE else None
        if manifest.kind is None or (old and old.is_unreadable):
            return
        try:
            await self.history.reader.request(
                partial(dry_run, manifest, old.manifest.object if old else {}, old.live if old else None)
            )
        except ApiError as refusal:
            # Helm's own patch also clears an undeclared default that a new field rules out.
            is_clash = refusal.causes and all(
                cause.reason == "FieldValueForbidden" and dig(manifest.object, *field_path(cause.field)) is None
                for cause in refusal.causes
            )
            is_held = self.change.action is Action.REPLACE and "already allocated" in refusal.message
            may_be_cured = self.follows_change or "." in manifest.kind.group.removesuffix(".k8s.io")
            certain = (Refusal.INVALID,) if may_be_cured else (Refusal.INVALID, Refusal.OTHER)
            redefines = "." in manifest.kind.group and any(
                kind_of(each.identity) == DEFINITION for each in self.change.objects
            )
            if classify(refusal) in certain and not (is_clash or is_held or redefines):
                raise error(f"The server rejects {identity}", refusal.message) from None


def _metadata(release: Value) -> Value:
    metadata = release["metadata"]
    return metadata[0] if isinstance(metadata, list) and metadata else metadata


def _revision_of(release: Value) -> int:
    return int(dig(_metadata(release), "revision") or 0)
