"""The same work done by hclk8s, by OpenTofu with the provider, and by kubectl."""

import shutil
from pathlib import Path
from typing import NamedTuple

from benchmarks import workload
from benchmarks.measuring import Measure
from benchmarks.rig import APPLY, PLAN, Program, Rig

APPS = 200


class Row(NamedTuple):
    work: str
    ours: Measure
    tofu: Measure | None = None
    kubectl: Measure | None = None


def written(rig: Rig, name: str, apps: int) -> Path:
    folder = rig.folder(name)
    workload.write(folder, apps)
    return folder


def _life_of_workload(rig: Rig, program: Program) -> dict[str, Measure]:
    """It leaves the workload applied, in the folder `workload`."""

    def first_apply(_: int) -> Measure:
        rig.new_cluster()
        return program(written(rig, "workload", APPS), *APPLY)

    rig.new_cluster()
    small = written(rig, "small", 1)
    program(small, *APPLY)
    measures = {"small": rig.median(lambda _: program(small, *PLAN)), "first": rig.median(first_apply)}
    folder = rig.root / "workload"
    measures["plan"] = rig.median(lambda _: program(folder, *PLAN))
    measures["change"] = rig.median(lambda run: program(folder, *APPLY, "-var", f"image=example.test/app:{run + 2}"))
    program(folder, *APPLY)
    return measures


def _kubectl(rig: Rig) -> dict[str, Measure]:
    folder = written(rig, "objects", APPS)

    def first_apply(_: int) -> Measure:
        rig.new_cluster()
        return rig.kubectl(folder, "apply", "--server-side", "--filename=objects.json")

    first = rig.median(first_apply)
    return {
        "first": first,
        "plan": rig.median(lambda _: rig.kubectl(folder, "diff", "--server-side", "-f", "objects.json")),
    }


def side_by_side(rig: Rig, *, with_peers: bool) -> list[Row]:
    theirs = _life_of_workload(rig, rig.tofu) if with_peers else {}
    kubectl = _kubectl(rig) if with_peers else {}
    ours = _life_of_workload(rig, rig.hclk8s)
    folder = rig.root / "workload"

    def cold_plan(_: int) -> Measure:
        shutil.rmtree(rig.cache, ignore_errors=True)
        return rig.hclk8s(folder, *PLAN)

    cold = rig.median(cold_plan)
    imported = rig.median(lambda _: rig.hclk8s(rig.folder("imported"), "import", "team-*/*"))
    return [
        Row("Plan, nothing changed", ours["plan"], theirs.get("plan"), kubectl.get("plan")),
        Row("The same with empty caches", cold, theirs.get("plan")),
        Row("First apply", ours["first"], theirs.get("first"), kubectl.get("first")),
        Row("Apply of one changed Deployment", ours["change"], theirs.get("change")),
        Row("Plan of 6 objects", ours["small"], theirs.get("small")),
        Row("Import into an empty folder", imported),
        Row("`--help`", rig.median(lambda _: rig.hclk8s(folder, "--help"))),
        Row("`version`", rig.median(lambda _: rig.hclk8s(folder, "version"))),
    ]
