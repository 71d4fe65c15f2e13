"""One random history of a mixed folder that hclk8s and a peer apply in turns, checked after each apply."""

import json
import random
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.model.checkout import Checkout, shows_a_secret
from tests.model.configuration import SECRET_PREFIX
from tests.model.killing import Kill
from tests.model.kinds import DEPLOYMENT, SECRET
from tests.model.mixed import Mixed
from tests.model.oracle import HELM_RECORD, Oracle, uid_of
from tests.model.parts import PATCHED, Release, patched_object
from tests.model.peers import Peer
from tests.model.program import Program
from tests.model.spellings import Spelling
from tests.model.stored import stored_document
from tests.support.clusters import eventually
from tests.support.proxy import FaultProxy

APPLY = ("apply", "-auto-approve", "-input=false")
#: The top-level key of a state that we wrote last.
OUR_NOTES = "hclk8s"
_CHANCE_OF_CHANGING_TOOLS = 0.75
_CHANCE_OF_NO_EDIT = 0.1
_CHANCE_OF_DYING_AT_A_CREATION = 0.5
_BACKUP = Path("terraform.tfstate.backup")
_LITERAL = re.compile(rf"{SECRET_PREFIX}\d+")
_UNKNOWN_PASSWORD = "not made yet"


class Stage(NamedTuple):
    """What a history is played with."""

    program: Program
    peer: Peer
    #: A folder that has the plugins and their lock file.
    installed: Path
    kubeconfig: Path
    proxy: FaultProxy


class Settled(NamedTuple):
    """How things stood after an apply."""

    password: str = _UNKNOWN_PASSWORD
    rotations: int | None = None
    lineage: str | None = None
    serial: int = 0
    #: By key: each object as its block declared it, and as the cluster had it.
    declared: dict = {}  # noqa: RUF012
    live: dict = {}  # noqa: RUF012


class Turns:
    def __init__(self, seed, folder, place, api, stage):
        self.story = []
        self._folder, self._place, self._api, self._stage = folder, place, api, stage
        self._chance, self._namespace = random.Random(seed), api.new_namespace()
        self._oracle, self._settled, self._passwords = Oracle(api, self._namespace), Settled(), set()
        self._in_peers_yaml = set()
        self._files = folder / "files"
        self._files.mkdir()
        self._mixed = Mixed(self._chance, self.story.append, self._namespace, self._files)
        self._checkout = self._new_checkout("first")
        api.create(patched_object().api_object(self._namespace))

    def play(self, rounds):
        """A first apply and so many more. One of them is ours, and is killed."""
        ours, peer = self._stage.program, self._stage.peer
        tool, killed_round = self._chance.choice([ours, peer]), self._chance.randrange(rounds + 1)
        for number in range(rounds + 1):
            if number == killed_round:
                tool = ours
                self._killed_round(is_first=not number)
            else:
                if not number:
                    self._mixed.add_release()
                elif self._chance.random() > _CHANCE_OF_NO_EDIT:
                    self._mixed.edit()
                self._apply(tool)
            if self._chance.random() < _CHANCE_OF_CHANGING_TOOLS:
                tool = peer if tool is ours else ours

    def _new_checkout(self, name):
        return Checkout(self._folder / name, self._stage.installed, self._place, self._stage.kubeconfig)

    def _killed_round(self, is_first):
        """The release is left alone, since a killed Helm leaves it pending, which only Helm can mend."""
        mixed, ours, proxy = self._mixed, self._stage.program, self._stage.proxy
        applied_parts = [] if is_first else list(mixed.parts)
        if not is_first:
            mixed.edit(hold=(Release,))
        is_rotating = mixed.password.rotations != self._settled.rotations
        blocks = mixed.objects(_UNKNOWN_PASSWORD if is_rotating else self._settled.password)
        kill = self._drawn_kill(self._declared(blocks))
        self.story.append(f"APPLY by {ours.name}, {kill}")
        run = kill.carry_out(proxy, partial(self._run_apply, ours, kubeconfig=proxy.kubeconfig))
        assert run.code in (0, -signal.SIGKILL), run.output
        _require_none(self._oracle.interrupted(blocks), run)
        if run.code == 0:
            self.story.append("it ends before that write")
        published = self._published_passwords(blocks) - {self._settled.password}
        if self._place.type != "local":
            self.story.append("go on in another copy of the folder")
            self._checkout = self._new_checkout("second")
        # What the killed run has made can now be found only through what it stored.
        mixed.remove_objects_except(applied_parts)
        if is_first:
            mixed.add_release()
        self._apply(ours)
        assert published <= {self._settled.password}, "The killed run put a password in the cluster, and lost it."

    def _drawn_kill(self, declared):
        before = self._settled.declared
        new = sorted(name for kind, name in declared.keys() - before.keys() if name != PATCHED)
        if self._chance.random() < _CHANCE_OF_DYING_AT_A_CREATION:
            return Kill.at_creation(self._chance, self._chance.choice(new))
        changed = [key for key in {*declared, *before} if declared.get(key) != before.get(key)]
        return Kill.drawn(self._chance, max(1, len(changed) - 1))

    def _published_passwords(self, blocks):
        """The values that the cluster has for a password that was being made."""
        live = self._oracle.live()
        keys = [each.key for each in blocks if each.fields.get("stringData/password") == _UNKNOWN_PASSWORD]
        values = {live[key]["stringData"]["password"] for key in keys if key in live}
        return {each for each in values if not shows_a_secret(each.encode())}

    def _run_apply(self, tool, *flags, kubeconfig=None, **keywords):
        checkout = self._checkout
        checkout.write(self._mixed)
        checkout.initialise(tool, kubeconfig)
        before = checkout.contents()
        run = checkout.run(tool, *APPLY, *flags, kubeconfig=kubeconfig, **keywords)
        if tool is self._stage.program:
            written = {name: content for name, content in checkout.contents().items() if content != before.get(name)}
            leaking = [name for name, content in written.items() if shows_a_secret(self._unexcused(name, content))]
            _require_none([f"{name} shows a secret" for name in leaking], run)
        return run

    def _unexcused(self, name, content):
        """A file's content, less the values that a peer has stored and that only their block could show to be secret.

        The backup is made without the blocks, and a block that has just lost such a value no longer tells of it.
        """
        declared = set() if name == _BACKUP else set(_LITERAL.findall(repr(self._mixed.parts)))
        for literal in self._in_peers_yaml - declared:
            content = content.replace(literal.encode(), b"")
        return content

    def _apply(self, tool):
        self.story.append(f"APPLY by {tool.name}")
        before, run = self._settled, self._run_apply(tool)
        assert run.code == 0, run.output
        document = stored_document(self._place, self._checkout.path, self._stage.kubeconfig)
        password = document["outputs"]["password"]["value"]
        blocks = self._mixed.objects(password)
        # Some of a peer's deletions do not wait for the object to go.
        eventually(lambda: not any("deletionTimestamp" in each["metadata"] for each in self._oracle.live().values()))
        rotations, lineage, serial = self._mixed.password.rotations, document["lineage"], document["serial"]
        self._settled = Settled(password, rotations, lineage, serial, self._declared(blocks), self._oracle.live())
        self._passwords.add(password)
        self._in_peers_yaml = _literals_in_yaml(document)
        problems = [
            *self._oracle.problems(blocks, before.live),
            *_breaks_between(before, self._settled),
            *self._outside_the_cluster(),
            *self._in_state(document, tool),
        ]
        if tool is self._stage.program and shows_a_secret(run.output.encode(), *self._passwords):
            problems.append("The output shows a secret")
        _require_none(problems, run)
        self._check_plans(document, tool)

    def _declared(self, blocks):
        return {block.key: block.api_object(self._namespace) for block in blocks}

    def _outside_the_cluster(self):
        if (files := {each.name: each.read_text() for each in self._files.iterdir()}) != self._mixed.files:
            yield f"The local files are {files}, and should be {self._mixed.files}"
        secrets = self._api.list("v1", SECRET.name, self._namespace).values()
        records = [each["metadata"]["labels"] for each in secrets if each["type"] == HELM_RECORD]
        found = [(each["name"], each["status"]) for each in records if each["status"] != "superseded"]
        if found != ([(self._mixed.release.name, "deployed")] if self._mixed.release else []):
            yield f"Helm's records are {found}"

    def _in_state(self, document, tool):
        if (outputs := _values(document["outputs"])) != self._outputs():
            yield f"The state's outputs are {outputs}, and should be {self._outputs()}"
        if tool is self._stage.program and OUR_NOTES in document:
            # A password's own resource is stored whole, and so is a sensitive output.
            entries = {f"{each['type']}.{each['name']}": each for each in document["resources"]}
            entries = entries | {self._mixed.password.address: None, "our notes": document[OUR_NOTES]}
            for name, entry in entries.items():
                if shows_a_secret(json.dumps(entry).encode(), *self._passwords):
                    yield f"In the state, {name} shows a secret"

    def _outputs(self):
        return self._mixed.outputs(self._settled.live) | {"password": self._settled.password}

    def _check_plans(self, document, applier):
        """Neither tool has anything to do, and the one that did not apply reads the outputs."""
        ours, peer, checkout = self._stage.program, self._stage.peer, self._checkout
        reader = peer if applier is ours else ours
        checkout.initialise(reader)
        with ThreadPoolExecutor() as pool:
            our_plan = pool.submit(checkout.run, ours, "plan", "-input=false", "-detailed-exitcode")
            their_plan = checkout.run(peer, "plan", "-input=false", "-detailed-exitcode", "-json")
        allowed = self._mixed.blanked_manifests if OUR_NOTES in document else set()
        if not _only_updates(their_plan, allowed):
            shown = checkout.run(peer, "plan", "-input=false")
            raise AssertionError(f"The plan of {peer.name} is not empty. It may update {allowed}.\n{shown.output}")
        our_plan = our_plan.result()
        assert our_plan.code == 0, f"The plan of {ours.name} is not empty:\n{our_plan.output}"
        read = checkout.run(reader, "output", "-json")
        assert read.code == 0, read.output
        assert _values(json.loads(read.out)) == self._outputs(), f"{reader.name} reads other outputs:\n{read.out}"


def _breaks_between(before, after):
    """What an apply has changed that its edits did not ask for."""
    if (before.password == after.password) != (before.rotations == after.rotations):
        yield f"The password went from {before.password} to {after.password}, and was rotated {after.rotations} times"
    if before.lineage not in (None, after.lineage):
        yield "The lineage has changed"
    if after.serial < before.serial + int(before.declared != after.declared):
        yield f"The serial went from {before.serial} to {after.serial}"
    for key, declared in before.declared.items():
        if key[0] == DEPLOYMENT.name and declared == after.declared.get(key) and key in after.live:
            old, new = ((uid_of(each), each["metadata"]["generation"]) for each in (before.live[key], after.live[key]))
            if old != new:
                yield f"{key} was not edited, and its UID and generation went from {old} to {new}"


def _literals_in_yaml(document):
    """The sensitive values in each kubectl_manifest that is no Secret. Only a peer's state may have any."""
    manifests = (resource for resource in document["resources"] if resource["type"] == Spelling.KUBECTL)
    instances = (each["attributes"] for resource in manifests for each in resource["instances"])
    return set(_LITERAL.findall(json.dumps([each for each in instances if each["kind"] != SECRET.name])))


def _only_updates(plan, addresses):
    """Whether the stream of a peer's `plan -json` has no change but updates in place of those resources."""
    if plan.code != 2:
        return plan.code == 0
    messages = [json.loads(line) for line in plan.out.splitlines()]
    changes = [each["change"] for each in messages if each["type"] == "planned_change"]
    outputs = [output for each in messages if each["type"] == "outputs" for output in each["outputs"].values()]
    return (
        bool(changes)
        and all(each["action"] == "update" and each["resource"]["addr"] in addresses for each in changes)
        and not any("previous_resource" in each for each in changes)
        and all(each["action"] == "noop" for each in outputs)
    )


def _values(outputs):
    return {name: each["value"] for name, each in outputs.items()}


def _require_none(problems, run):
    assert not problems, "\n".join([run.output, "What is wrong:", *problems])
