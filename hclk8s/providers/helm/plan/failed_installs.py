"""Trying a release again whose install has failed. An upgrade loses nothing, but runs no hook of an install."""

from collections.abc import Mapping

from hclk8s.engine.gate.facts import Stake
from hclk8s.mapping.objects import Identity
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.installed.drift import Installation
from hclk8s.providers.helm.installed.objects import Manifest, manifests_in
from hclk8s.providers.helm.installed.releases import NotInspectable
from hclk8s.providers.helm.losses.answers import contents_of_release
from hclk8s.state.records import PluginRecord

_WHEN = ("pre", "post")


def skipped_by_upgrade(hooks: Mapping[Identity, Manifest]) -> list[Identity]:
    return [
        name
        for name, each in hooks.items()
        if any(f"{when}-install" in each.hook_events and f"{when}-upgrade" not in each.hook_events for when in _WHEN)
    ]


async def is_installed_afresh(releases: Releases, record: PluginRecord, failed: Installation) -> bool:
    """Whether it has hooks that only an install runs, and nothing that an uninstall would lose."""
    history, text = failed.history, failed.current.hooks_manifest if failed.current else ""
    try:
        hooks = await manifests_in(text, history.namespace, history.reader)
    except NotInspectable:
        return False
    return bool(skipped_by_upgrade(hooks)) and (await contents_of_release(releases, record)).stake is Stake.NOTHING
