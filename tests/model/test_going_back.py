"""Whichever step of an apply fails, the way back leads to the cluster as kubectl saw it before.

There are three ways: the earlier configuration, `-rollback-on-failure`, and the first after the second was killed.
`make model` tries more pairs, and `make model SEEDS=7 ARGS="-k going_back"` tries one again.
"""

import json
import os
import random
import re
import signal
import time
from functools import partial
from typing import NamedTuple

import pytest

from tests.model import edits
from tests.model.copies import copy_of, differing
from tests.model.edits import Edit, Pair
from tests.model.killing import Kill
from tests.model.seeds import chosen_seeds
from tests.support.clusters import eventually
from tests.support.plugins import HELM_3, mirror_of
from tests.support.proxy import Respond

SAMPLE = Pair((Edit(edits.secret, "update"), Edit(edits.frozen_manifest, "replace")))
SEEDS = chosen_seeds("") if os.environ.get("HCLK8S_TEST_SEEDS") else ()
_SETTLING_SECONDS = 30


class Step(NamedTuple):
    """What goes wrong: a request is refused, or an edit's pods never start."""

    refused: tuple = ()
    broken: Edit | None = None

    def __str__(self):
        return f"{self.broken} never starts" if self.broken else f"{' '.join(self.refused)} is refused"


def signature(request):
    """The same for one step in every run, though a release's revision is another each time."""
    is_named_within = request.method == "POST" and request.body.startswith(b"{")
    name = json.loads(request.body)["metadata"].get("name", "") if is_named_within else ""
    return request.method, re.sub(r"\.v\d+$", "", f"{request.path}/{name}".rstrip("/"))


class Trial:
    def __init__(self, pair, folder, proxy, kubectl, program, image):
        self.pair, self.folder, self.proxy, self.kubectl = pair, folder, proxy, kubectl
        self.program, self.image = program, image

    def begin(self):
        """Apply the earlier configuration, copy the cluster, and return the steps of the edit."""
        folder, pair = self.folder, self.pair
        self.kubectl("create", "configmap", edits.HOST, "--from-literal=own=1", f"--namespace={folder.namespace}")
        if pair.has(edits.release):
            (folder.path / "chart/templates").mkdir(parents=True)
            for name, text in edits.CHART.items():
                folder.write(text, f"chart/{name}")
            folder.write(pair.earlier() + edits.release(edits.Draft("plugin", "plugin"))).init(mirror_of(HELM_3))
        folder.use(self.proxy.kubeconfig).write(pair.earlier()).apply()
        self.before = eventually(lambda: ("ConfigMap", "kube-root-ca.crt") in (copy := self.copy()) and copy)
        self.proxy.clear()
        folder.write(pair.later()).apply()
        refusals = [Step(each) for each in dict.fromkeys(map(signature, self.proxy.writes))]
        assert differing(self.before, self.copy())
        self.apply_earlier()
        return [*refusals, *(Step(broken=each) for each in pair.edits if each.rolls_out)]

    def copy(self):
        widgets, namespaces = map(self.pair.has, (edits.custom_resource, edits.namespace))
        return copy_of(self.kubectl, self.folder.namespace, widgets=widgets, namespaces=namespaces)

    def assert_as_before(self, excused=()):
        """The pods of what was deleted take a moment to go."""
        deadline = time.monotonic() + _SETTLING_SECONDS
        while left := {key: each for key, each in differing(self.before, self.copy()).items() if key[1] not in excused}:
            assert time.monotonic() < deadline, left
            time.sleep(0.3)

    def apply_earlier(self):
        self.proxy.clear()
        self.folder.write(self.pair.earlier()).settle()
        self.assert_as_before()

    def fail(self, step, *flags, **keywords):
        self.folder.write(self.pair.later(step.broken, self.image))
        self.proxy.inject(Respond(403), when=lambda each: each.is_write and signature(each) == step.refused)
        environ = {"KUBECONFIG": self.proxy.kubeconfig}
        run = self.program(self.folder.path, environ, "apply", "-auto-approve", "-no-color", *flags, **keywords)
        print(run.output)
        assert "-hidden" not in run.output
        return run

    def by_configuration(self, step):
        """Return how many writes the failed apply tried, or None if it could do without the one that was refused."""
        code, writes = self.fail(step).code, len(self.proxy.writes)
        assert code == 1 or (code == 0 and step.refused)
        self.apply_earlier()
        return writes if code else None

    def by_rollback(self, step):
        """Return how many writes the apply and its rollback tried."""
        run, writes = self.fail(step, "-rollback-on-failure"), len(self.proxy.writes)
        assert run.code == 1
        not_undone = "".join(re.findall(r"^Not rolled back.*\n((?: .*\n)+)", run.output, re.MULTILINE))
        named = re.findall(r"^  \w+\.(\w+)", not_undone, re.MULTILINE)
        # Only one request is refused, so nothing stands in the way of the rest.
        assert {*named} <= {"namespace", "job", "job_2"}, not_undone
        excused = {name for each in self.pair.edits for name in each.objects_if_among(named)}
        self.assert_as_before({name.replace("NS", self.folder.namespace) for name in excused})
        self.proxy.clear()
        assert not self.folder.plan().is_empty
        if not not_undone:
            assert not self.folder.write(self.pair.earlier()).actions()
        self.apply_earlier()
        return writes

    def by_killed_rollback(self, step, kill):
        run = kill.carry_out(self.proxy, partial(self.fail, step, "-rollback-on-failure"))
        self.apply_earlier()
        return run


@pytest.mark.parametrize("seed", SEEDS or ["sample"])
def test_every_way_back_from_a_failed_apply_gives_the_earlier_cluster(
    seed, folder, proxy, kubectl, program, failing_image
):
    pair, chance = Pair.drawn(seed) if SEEDS else SAMPLE, random.Random(seed)
    print("Edits:", ", ".join(map(str, pair.edits)))
    trial = Trial(pair, folder, proxy, kubectl, program, failing_image())
    for step in trial.begin():
        print(f"Step: {step}")
        if (forward := trial.by_configuration(step)) is None:
            continue
        print("Rolling back")
        if (total := trial.by_rollback(step)) > forward:
            print(kill := Kill(chance.randrange(forward, total), chance.random() < 0.7, 32))
            trial.by_killed_rollback(step, kill)


@pytest.mark.skipif(not SEEDS, reason="for `make model`")
def test_a_release_that_is_half_gone_or_half_back_is_taken_up(folder, proxy, kubectl, program):
    trial = Trial(Pair((Edit(edits.release, "rename"),)), folder, proxy, kubectl, program, "")
    trial.begin()
    core = f"/api/v1/namespaces/{folder.namespace}"
    assert trial.by_configuration(Step(("DELETE", f"{core}/configmaps/release-v1")))
    recording = Kill(0, True, 32, "sh.helm.release.v1.release.v1")
    assert trial.by_killed_rollback(Step(("POST", f"{core}/secrets")), recording).code == -signal.SIGKILL
