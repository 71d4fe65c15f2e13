"""One random history of a configuration, its state and its objects, checked after each apply."""

import copy
import random
import signal
from functools import partial
from typing import NamedTuple

from tests.model.author import Author
from tests.model.configuration import SIGNS_OF_A_SECRET, write_configuration
from tests.model.killing import Kill
from tests.model.kinds import SECRET, THEIRS
from tests.model.meddler import Meddler
from tests.model.oracle import Oracle
from tests.model.spellings import Spelling

APPLY = ("apply", "-auto-approve", "-no-color")


class Snapshot(NamedTuple):
    """How things stood after an apply."""

    number: int
    state: bytes
    blocks: list

    @property
    def sensitive_fields(self):
        """Those that only the state can tell from ordinary ones."""
        return {(each.key, path) for each in self.blocks if each.kind is not SECRET for path in each.sensitive_paths}


class History:
    def __init__(self, seed, folder, kubeconfig, api, program, proxy):
        self.story = []
        self._folder, self._kubeconfig, self._program, self._proxy = folder, kubeconfig, program, proxy
        self._state = folder / "state" / "default.json"
        self._chance, self._namespace, self._snapshots = random.Random(seed), api.new_namespace(), []
        self._oracle = Oracle(api, self._namespace)
        self._author = Author(self._chance, self._note)
        self._meddler = Meddler(self._chance, self._note, api, self._oracle, self._author)

    def play(self, rounds):
        self._apply()
        weights = {self._ordinary_round: 4, self._killed_round: 3, self._older_state_round: 2, self._claim_round: 0.5}
        for _ in range(rounds):
            self._chance.choices(list(weights), list(weights.values()))[0]()

    def _note(self, text):
        self.story.append(text)

    def _edit_and_meddle(self, *, keep_objects=False):
        self._author.edit(keep_objects=keep_objects)
        self._meddler.meddle(self._snapshots[-1].blocks, keep_objects=keep_objects)

    def _ordinary_round(self):
        self._edit_and_meddle()
        self._apply()

    def _older_state_round(self):
        """The state is put back to before a round that made no object, which it could not know for ours."""
        older = self._snapshots[-1]
        self._edit_and_meddle(keep_objects=True)
        self._apply()
        self._note(f"put back the state from apply {older.number}")
        self._state.write_bytes(older.state)
        newer = self._snapshots[-1]
        # The older state cannot know that these became sensitive, so the configuration must go on saying so.
        self._author.edit(hold=newer.sensitive_fields - older.sensitive_fields)
        self._apply(also_from=older.blocks)

    def _killed_round(self):
        self._edit_and_meddle()
        kill = Kill.drawn(self._chance, 6)
        self._note(f"apply, {kill}")
        run = kill.carry_out(self._proxy, partial(self._run, *APPLY, kubeconfig=self._proxy.kubeconfig))
        assert run.code in (0, -signal.SIGKILL) or self._may_stop(run) or self._secrets_to_replace(run), run.output
        self._require_none(self._oracle.interrupted(self._author.blocks), run)
        killed = copy.deepcopy(self._author.blocks)
        if self._chance.random() < 0.5:
            # Whether the run got as far as to drop a field, and what others put in it, is not known. It stays dropped.
            dropped = _declared(self._snapshots[-1].blocks) - _declared(killed)
            # Likewise, what someone changed may not have been put back yet, and would be theirs if it were dropped.
            self._author.edit(hold=dropped | self._meddler.touched)
        self._apply(also_from=killed)

    def _claim_round(self):
        if claim := self._author.rename_claim():
            self._note("apply, which must refuse")
            run = self._run(*APPLY)
            assert run.code == 1 and "-replace" in run.output, run.output
            self._require_none(self._oracle.interrupted(self._snapshots[-1].blocks), run)
            self._apply(f"-replace={claim.address}")

    def _apply(self, *flags, also_from=()):
        number, before = len(self._snapshots), self._oracle.live()
        self._note(" ".join([f"APPLY {number}", *flags]))
        run = self._run(*APPLY, *flags)
        if self._may_stop(run, also_from):
            self._note("it stops, since an unknown body turned out to need a replacement; apply again")
            run = self._run(*APPLY, *flags)
        if asked := self._secrets_to_replace(run):
            self._note("it refuses, since a Secret has keys that its block does not give; apply with -replace")
            run = self._run(*APPLY, *flags, *asked)
        assert run.code == 0, run.output
        self._require_none(self._oracle.problems(self._author.blocks, before), run)
        plan = self._run("plan", "-detailed-exitcode", "-no-color")
        assert plan.code == 0, f"The next plan is not empty:\n{plan.output}"
        blocks = copy.deepcopy(self._author.blocks)
        self._snapshots.append(Snapshot(number, self._state.read_bytes(), blocks))

    def _secrets_to_replace(self, run):
        """The flags that a run asks for, if a Secret holds what only another program could give back."""
        has_others_keys = any(THEIRS in each.get("stringData", {}) for each in self._oracle.live().values())
        flags = [f"-replace={block.address}" for block in self._author.blocks if block.kind is SECRET]
        return [flag for flag in flags if run.code == 1 and has_others_keys and f"{flag}." in run.output]

    def _may_stop(self, run, also_from=()):
        """A wholly unknown body plans an update, and apply does no more than was approved."""
        earlier = [*(self._snapshots[-1].blocks if self._snapshots else ()), *also_from]
        return run.code == 1 and any(
            block.address in run.output and block.identity != old.identity
            for block in self._author.blocks
            if block.spelling is Spelling.KUBECTL and block.late
            for old in earlier
            if old.address == block.address or old.key == block.key
        )

    def _run(self, *arguments, kubeconfig=None, **keywords):
        write_configuration(self._folder, self._namespace, self._author.blocks, self._author.tick)
        run = self._program(self._folder, {"KUBECONFIG": kubeconfig or self._kubeconfig}, *arguments, **keywords)
        stored = {each.name: each.read_text() for each in self._state.parent.glob("*") if each.is_file()}
        for place, text in {"The output": run.output, **stored}.items():
            leaks = [line for line in text.splitlines() if any(sign in line for sign in SIGNS_OF_A_SECRET)]
            self._require_none([f"{place} shows a secret: {line.strip()}" for line in leaks], run)
        return run

    @staticmethod
    def _require_none(problems, run):
        assert not problems, "\n".join([run.output, "What is wrong:", *problems])


def _declared(blocks):
    return {(block.key, path) for block in blocks for path in block.fields}
