"""Whatever order OpenTofu's apply graph guarantees, ours does too, on random graphs and random edits.

Each tool has a folder and a state of its own. A step is an instance's address with "write" or "delete".
"""

import json
import os
import random
import re
from collections import defaultdict

import pytest

from hclk8s.engine.apply import applier
from hclk8s.engine.apply.cycles import reached
from hclk8s.engine.model.changes import DELETING, WRITING, Action
from hclk8s.engine.model.events import Finished, Operation, Started
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.run.steps import Stage, Step
from tests.model.graphs import RandomGraph
from tests.model.seeds import chosen_rounds, chosen_seeds
from tests.support.commands import Tofu
from tests.support.folders import Folder

EDGE = re.compile(r'^\s*(".*") -> (".*")$', re.MULTILINE)
INSTANCE = re.compile(r"\[root\] (\S*terraform_data\.\S+)( \(destroy.*\))?")
IN_MODULE_INSTANCE = re.compile(r"module\.\w+\[")
#: OpenTofu gives up on these, so there is nothing to compare. We must still finish.
REFUSALS = re.compile("Error: (Cycle|Moved resource instances excluded by targeting)")


def random_options(chance, graph):
    mode = Mode.DESTROY if chance.random() < 0.3 else Mode.NORMAL
    selection, addresses = chance.choice(["targets", "excludes"]), list(graph.root.addresses())
    if (mode, selection) == (Mode.NORMAL, "excludes"):
        # With one instance of a module, OpenTofu leaves out parts of the others. We apply those.
        addresses = [each for each in addresses if not IN_MODULE_INSTANCE.search(each)]
    if addresses and chance.random() < (0.6 if mode is Mode.DESTROY else 0.15):
        return PlanOptions(mode=mode, **{selection: (chance.choice(addresses),)})
    return PlanOptions(mode=mode)


def flags_for(options):
    flags = [*(f"-target={each}" for each in options.targets), *(f"-exclude={each}" for each in options.excludes)]
    return ["-destroy", *flags] if options.mode is Mode.DESTROY else flags


def their_run(tofu, path, options):
    """Apply, and return the planned steps and what comes before each vertex of the apply graph. None if it refuses."""
    tofu(path, "get")
    for command in (("plan", "-out=plan", *flags_for(options)), ("graph", "-plan=plan")):
        result = tofu(path, *command, check=False)
        if REFUSALS.search(result.err):
            return None
        result.checked()
    before = defaultdict(set)
    for later, earlier in EDGE.findall(result.out):
        before[vertex(later)].add(vertex(earlier))
    changes = tofu(path, "show", "-json", "plan").json().get("resource_changes", ())
    steps = {
        (each["address"], "delete" if action == "delete" else "write")
        for each in changes
        for action in each["change"]["actions"]
        if action != "no-op"
    }
    tofu(path, "apply", "plan")
    return steps, before


def vertex(quoted):
    name = json.loads(quoted)
    found = INSTANCE.fullmatch(name)
    return (found[1], "delete" if found[2] else "write") if found else name


def our_run(folder, options, monkeypatch):
    """Apply, and return the plan and what comes before each of its steps."""
    orders, ordered = [], applier.ordered
    folder.events.clear()
    with monkeypatch.context() as patch, folder.project() as project:
        patch.setattr(applier, "ordered", lambda *args: orders.append(ordered(*args)) or orders[0])
        plan = project.plan(options)
        assert not project.apply(plan).errors
    return plan, orders[0]


def steps_of(plan):
    steps = {}
    for index, change in enumerate(plan.changes):
        if change.action in WRITING:
            steps[str(change.address), "write"] = Step(Stage.WRITE, index)
        if change.action in DELETING:
            steps[str(change.address), "delete"] = Step(Stage.DELETE, index)
    return steps


def without_hasty_deletes(theirs, plan):
    """A replacement that unknown values may call off waits for those values, where OpenTofu deletes at once."""
    doubtful = {str(each.address) for each in plan.changes if each.action is Action.REPLACE and not each.is_certain}
    kept = defaultdict(set)
    for later, earlier in theirs.items():
        is_write = isinstance(later, tuple) and later[1] == "write"
        kept[later] = earlier - {(each, "delete") for each in doubtful if is_write and each != later[0]}
    return kept


def moments(events, event_type):
    return {
        (str(each.address), "delete" if each.operation is Operation.DELETE else "write"): moment
        for moment, each in enumerate(events)
        if isinstance(each, event_type)
    }


def compare(theirs, plan, ours, events):
    steps = steps_of(plan)
    started, finished = moments(events, Started), moments(events, Finished)
    assert all(plan.changes[steps[each].subject].schedule.is_provisional for each in steps.keys() - finished.keys())
    theirs = without_hasty_deletes(theirs, plan)
    for later, step in steps.items():
        guaranteed = reached(ours, step)
        for earlier in reached(theirs, later) & (steps.keys() - {later}):
            assert steps[earlier] in guaranteed, f"{earlier} must come before {later}"
            if earlier in finished and later in started:
                assert finished[earlier] < started[later], f"{earlier} ran after {later} began"


def instances_in(document):
    return {
        (each.get("module", ""), each["name"], instance.get("index_key")): instance
        for each in document["resources"]
        for instance in each["instances"]
    }


def compare_states(path, our_document):
    """Both say the same of the order of later deletions, but for two slips of OpenTofu's, which are mended here.

    It drops an inherited `create_before_destroy` from what it updates, and goes on naming what it has just deleted.
    """
    document = json.loads(path.read_text())
    theirs, ours = instances_in(document), instances_in(our_document)
    assert theirs.keys() == ours.keys()
    names = {name for _, name, _ in ours}
    for key, instance in theirs.items():
        their_uses, our_uses = (set(each.get("dependencies", ())) for each in (instance, ours[key]))
        assert our_uses <= their_uses, key
        assert not {each.rpartition(".")[2] for each in their_uses - our_uses} & names, key
        assert ours[key].get("create_before_destroy") or not instance.get("create_before_destroy"), key
        instance["dependencies"] = sorted(our_uses)
        instance["create_before_destroy"] = ours[key].get("create_before_destroy", False)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize("seed", chosen_seeds("1-3"))
def test_every_order_that_opentofu_guarantees_is_kept(seed, tmp_path, monkeypatch):
    chance, tofu, path = random.Random(seed), Tofu(), tmp_path / "theirs"
    graph, folder, options = RandomGraph(chance), Folder(tmp_path / "ours", os.devnull, ""), PlanOptions()
    for _ in range(1 + chosen_rounds(2)):
        print("apply", *flags_for(options))
        graph.root.write(path)
        graph.root.write(folder.path)
        outcome = their_run(tofu, path, options)
        plan, ours = our_run(folder, options, monkeypatch)
        if outcome is None:
            print("OpenTofu refuses this")
            return
        planned, theirs = outcome
        assert steps_of(plan).keys() == planned
        if unapplied := planned.difference(*theirs.values()):
            # Its apply selects the instances again, and can lose some of what its own plan showed.
            assert options.targets or options.excludes, unapplied
        compare(theirs, plan, ours, folder.events)
        if unapplied or options.mode is Mode.DESTROY:
            return
        compare_states(path / "terraform.tfstate", folder.state)
        graph.edit()
        options = random_options(chance, graph)
