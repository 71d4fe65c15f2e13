"""The end of a rehearsal: all that it pretended, and its verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hclk8s.base.wording import counted
from hclk8s.cluster.pod_needs import says_will_not_start
from hclk8s.config.addresses import ResourceAddress
from hclk8s.config.model import Configuration
from hclk8s.engine.model.changes import Action, Change, Plan
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.engine.run.provisioners import provisioners_on_creating, provisioners_on_deleting
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.state.records import RELEASE_TYPE, PluginRecord

_HEADINGS = {
    Pretended.MOCKED: "Mocked in this rehearsal:",
    Pretended.MADE_UP: "Made up in this rehearsal:",
    Pretended.EXPECTED: "Stand-ins for what the real cluster must have:",
    Pretended.SUPPLIED: "Stand-ins for what a program in the cluster would do:",
    Pretended.SKIPPED: "Skipped in this rehearsal:",
    Pretended.STUCK: "Pods that would not start, though nothing waits for them:",
}
#: A module with more mocked blocks gets one line.
_MOST_BLOCKS = 8


class Outcome(NamedTuple):
    #: None if no plan could be made.
    plan: Plan | None
    errors: Sequence[Diagnostic] = ()
    is_applied: bool = False


def rehearsal_lines(
    outcome: Outcome,
    mocked: Iterable[ResourceAddress],
    pretences: Iterable[Pretence],
    configuration: Configuration,
    *,
    is_whole: bool,
) -> list[str]:
    plan = outcome.plan
    changes = plan.changes if plan else []
    blocks = {*mocked, *(each.address.resource for each in changes if _has_mock_record(each))}
    every = {*pretences, *_mocks(blocks, is_whole), *(_skipped(plan, configuration) if plan else ())}
    by_sort = {how: sorted(each[1:] for each in every if each.how is how) for how in Pretended}
    lines = []
    for how, entries in by_sort.items():
        if entries:
            lines += [
                "",
                _HEADINGS[how],
                *(f"  {subject} ({remark})" if remark else f"  {subject}" for subject, remark in entries),
            ]
    real = [each for each in changes if each.address.resource not in blocks]
    return [*lines, "", *_verdict(outcome, real, len(blocks), by_sort)]


def _verdict(
    outcome: Outcome, real: Sequence[Change], mocked: int, by_sort: Mapping[Pretended, Collection[tuple[str, str]]]
) -> Iterator[str]:
    expected, supplied = len(by_sort[Pretended.EXPECTED]), len(by_sort[Pretended.SUPPLIED])
    pretended = {
        "mocked block": mocked,
        "made-up input": len(by_sort[Pretended.MADE_UP]),
        "stand-in": expected + supplied,
        "skipped step": len(by_sort[Pretended.SKIPPED]),
    }
    stuck = [subject for subject, _ in by_sort[Pretended.STUCK]]
    if outcome.plan and not (outcome.is_applied and expected):  # A stand-in may be just what the plan missed.
        stuck += [each.address or each.summary for each in outcome.plan.warnings if says_will_not_start(each)]
    passed = "passed, but some pods would not start" if stuck else "passed"
    yield f"The rehearsal {'failed' if outcome.errors else passed}."
    yield f"  Really checked:    {_checked(outcome, real)}"
    yield f"  Pretended:         {_listed(pretended) or 'nothing'}"
    if outcome.errors:
        yield f"  Would have failed: {_first_of(each.address or each.summary for each in outcome.errors)}"
    elif stuck:
        yield f"  Would have failed: the pods of {_first_of(stuck)}"
    elif expected:
        yield "  Would have failed: only on a cluster that lacks what it must have, as listed above"
    else:
        yield "  Would have failed: nothing that a rehearsal can see"


def _first_of(places: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(places))
    return ", ".join(distinct[:3]) + (f" and {len(distinct) - 3} more" if len(distinct) > 3 else "")


def _checked(outcome: Outcome, real: Sequence[Change]) -> str:
    if outcome.plan is None:
        return "only the configuration, since no plan could be made"
    managed = (each for each in real if each.address.mode == "managed" and not each.unchecked)
    kinds = Counter(_sort_of(each) for each in managed if each.action is not Action.FORGET)
    if not kinds:
        return "only the configuration"
    made = "destroyed" if outcome.plan.options.mode is Mode.DESTROY else "applied"
    done = "attempted" if outcome.errors else made if outcome.is_applied else "planned"
    return f"{_listed(kinds)}, {done} for real"


def _sort_of(change: Change) -> str:
    if change.address.type.startswith(("kubernetes_", "kubectl_")):
        return "Kubernetes object"
    return "Helm release" if change.address.type == RELEASE_TYPE else "other resource"


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def _has_mock_record(change: Change) -> bool:
    return isinstance(change.record, PluginRecord) and change.record.is_mock


def _mocks(blocks: Collection[ResourceAddress], is_whole: bool) -> Iterator[Pretence]:
    sizes = Counter(each.module[0] for each in blocks if each.module)
    for each in blocks:
        if each.module and (size := sizes[each.module[0]]) > _MOST_BLOCKS and not is_whole:
            yield Pretence(Pretended.MOCKED, f"module.{each.module[0]}", f"{size} blocks, which -verbose names")
        else:
            yield Pretence(Pretended.MOCKED, str(each))


def _skipped(plan: Plan, configuration: Configuration) -> Iterator[Pretence]:
    provisioners = Counter(
        change.address.resource
        for change in plan.changes
        for _ in (*provisioners_on_creating(configuration, change), *provisioners_on_deleting(configuration, change))
    )
    for block, count in provisioners.items():
        yield Pretence(Pretended.SKIPPED, f"{counted(count, 'provisioner')} of {block}")
    yield from (Pretence(Pretended.SKIPPED, str(each)) for each in plan.invocations)
