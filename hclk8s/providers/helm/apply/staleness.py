"""Stopping an apply whose release or chart is no longer the one that was planned."""

from pathlib import Path

from hclk8s.engine.model.changes import Action
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.values import Value
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.charts import chart_files, digest_of, local_chart
from hclk8s.providers.helm.installed.releases import ReleaseHistory


def refuse_other_revision(change: ReleaseChange, history: ReleaseHistory) -> None:
    if change.revision not in (None, history.latest):
        was, now = (f"revision {each}" if each else "no revision" for each in (change.revision, history.latest))
        raise _stale(f"The release {history.namespace}/{history.name} had {was}, and now has {now}.")


def refuse_edited_chart(change: ReleaseChange, release: Value, folder: Path) -> None:
    """Only before the first write, since another block may write the chart, and the plugin its dependencies."""
    chart = local_chart(folder, release)
    if not (chart and change.chart_digest) or release["dependency_update"]:
        return
    if digest_of(chart_files(chart)) != change.chart_digest:
        raise _stale(f"The files in {chart} are not those that were planned.")


def refuse_other_chart(planned: ReleaseChange, fresh: ReleaseChange) -> None:
    """`fresh` is the same change, previewed at apply. A local chart has a digest of its own."""
    was, now = planned.chart_after, fresh.chart_after
    if not (was and now) or planned.chart_digest:
        return
    has_other_defaults = was.defaults_digest != now.defaults_digest and not planned.provisional_because
    if (was.digest, was.archive_digest) != (now.digest, now.archive_digest) or has_other_defaults:
        raise _stale(f"The repository has published another chart as {now.name} {now.version}.")


def refuse_other_deletions(planned: ReleaseChange, fresh: ReleaseChange) -> None:
    """What a chart looks up may have changed since a preview that was not provisional."""
    was, now = (
        {each.identity for each in change.objects if each.action is Action.DELETE} for change in (planned, fresh)
    )
    if more := sorted(now - was):
        raise _stale(f"Helm would now also delete {', '.join(map(str, more))}.")


def _stale(what: str) -> DiagnosticError:
    return error("The plan is stale", f"{what} Plan again.")
