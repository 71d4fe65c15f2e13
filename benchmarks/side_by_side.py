"""The same work done by hclk8s, by OpenTofu with the provider, and by kubectl."""

import shutil
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from benchmarks import workload
from benchmarks.measuring import Measure
from benchmarks.rig import APPLY, PLAN, Rig, Run

APPS = 200
_OBJECTS = ("--server-side", "--filename=objects.json")


class Row(NamedTuple):
    work: str
    ours: Measure
    tofu: Measure | None = None
    kubectl: Measure | None = None
    floor: Measure | None = None


def written(rig: Rig, name: str, apps: int, prefix: str = "team") -> Path:
    folder = rig.folder(name)
    workload.write(folder, apps, prefix)
    return folder


def compared(work: str, measures: Mapping[str, Measure]) -> Row:
    return Row(work, measures["hclk8s"], measures.get("tofu"), measures.get("kubectl"), measures.get("floor"))


def side_by_side(rig: Rig, *, with_peers: bool) -> list[Row]:
    """The programs share a cluster. Each has a folder and namespaces that are named after it."""
    programs = rig.programs(with_peers=with_peers)
    ours, peers = rig.root / "hclk8s", ["kubectl"] * with_peers
    tags = count(2)

    def first_apply(name: str) -> Measure:
        if name == "hclk8s":  # It goes first, and must not be the one to pay for the server's first write of a kind.
            rig.new_cluster()
            rig.kubectl(written(rig, "warm-up", 1, prefix="warm-up"), "apply", *_OBJECTS)
        folder = written(rig, name, APPS, prefix=name)
        if name == "floor":
            return rig.floor(folder, "create")
        return programs[name](folder, *APPLY) if name in programs else rig.kubectl(folder, "apply", *_OBJECTS)

    def plan(name: str) -> Measure:
        folder = rig.root / name
        return programs[name](folder, *PLAN) if name in programs else rig.kubectl(folder, "diff", *_OBJECTS)

    def cold_plan() -> Measure:
        shutil.rmtree(rig.cache, ignore_errors=True)
        return rig.hclk8s(ours, *PLAN)

    def change(name: str) -> Measure:
        return programs[name](rig.root / name, *APPLY, "-var", f"image=example.test/app:{next(tags)}")

    def small_plan(name: str) -> Measure:
        return programs[name](rig.root / f"small-{name}", *PLAN)

    def in_turns(run: Callable[[str], Measure], names: Iterable[str], **others: Run) -> dict[str, Measure]:
        return rig.in_turns({name: partial(run, name) for name in names} | others)

    firsts = rig.in_turns({name: partial(first_apply, name) for name in (*programs, *peers, "floor")}, repeatable=False)
    plans = in_turns(plan, (*programs, *peers), cold=cold_plan, floor=partial(rig.floor, ours, "plan"))
    changes = in_turns(change, programs, floor=partial(rig.floor, ours, "change"))
    for name, program in programs.items():
        program(written(rig, f"small-{name}", 1, prefix=f"small-{name}"), *APPLY)
    smalls = in_turns(small_plan, programs, floor=partial(rig.floor, rig.root / "small-hclk8s", "plan"))
    return [
        compared("Plan, nothing changed", plans),
        Row("The same with empty caches", plans["cold"], plans.get("tofu")),
        compared("First apply", firsts),
        compared("Apply of one changed Deployment", changes),
        compared("Plan of 6 objects", smalls),
        Row("Import into an empty folder", rig.median(lambda: rig.hclk8s(rig.folder("new"), "import", "hclk8s-*/*"))),
        Row("`--help`", rig.median(lambda: rig.hclk8s(ours, "--help"))),
        Row("`version`", rig.median(lambda: rig.hclk8s(ours, "version"))),
    ]
