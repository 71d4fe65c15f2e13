"""Recognising the release that a killed run was installing."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from hclk8s.base.times import current_time
from hclk8s.providers.helm.installed.releases import ReleaseHistory

_STARTED = "install_started"
#: The server names a record's writer after its program, which tells the plugin from `helm`.
_PLUGIN = "terraform-provider-helm"
#: Time enough to download a chart and its dependencies. Helm writes its record as soon as it has them.
_LONGEST_START = timedelta(minutes=10)


def install_notes(history: ReleaseHistory | None) -> Mapping[str, str]:
    """What an install's intent remembers. That is nothing unless the release is known not to exist yet."""
    if history is None or history.exists:
        return {}
    return {"namespace": history.namespace, "name": history.name, _STARTED: current_time()}


async def is_made_by(notes: Mapping[str, str], history: ReleaseHistory) -> bool:
    """Whether the release is that install's work, and not that of someone who has used the name since."""
    revision = await history.revision(history.latest)
    try:
        delay = datetime.fromisoformat(revision.time) - datetime.fromisoformat(notes[_STARTED])
    except ValueError:
        return False
    return timedelta() <= delay <= _LONGEST_START and any(each.startswith(_PLUGIN) for each in revision.writers)
