"""Keeping write-only Secret data out of a saved plan, which holds every other secret."""

from dataclasses import replace

from hclk8s.engine.changes import Change
from hclk8s.engine.records import WRITE_ONLY
from hclk8s.hcl.values import UNKNOWN, Unknown, Value, sensitive, unmark, unmark_deep
from hclk8s.mapping.objects import ApiObject, dig

_ARGUMENTS = frozenset({"data_wo", "binary_data_wo"})


def without_write_only(change: Change) -> Change:
    """The change still shows which keys differ. Apply evaluates the new values again, and reads the live ones."""
    work = change.work
    if _ARGUMENTS.isdisjoint(work.arguments or ()) and not (work.record and work.record.settings.get(WRITE_ONLY)):
        return change
    earlier = unmark_deep(dig(change.before, "data"))[0]
    return replace(
        change,
        before=_blanked(change.before, earlier),
        after=_blanked(change.after, earlier),
        prior_attributes=_blanked(change.prior_attributes, None),
        work=replace(work, live=work.live and work.live | {"data": UNKNOWN}),
    )


def lacks_its_data(planned: ApiObject) -> bool:
    return isinstance(planned.get("data"), Unknown)


def _blanked(shown: Value, earlier: Value) -> Value:
    data = unmark(dig(shown, "data"))[0]
    if not isinstance(data, dict):
        return shown
    blanks = {key: "" if unmark(value)[0] == dig(earlier, key) else UNKNOWN for key, value in data.items()}
    return shown | {"data": {key: sensitive(blank) for key, blank in blanks.items()}}
