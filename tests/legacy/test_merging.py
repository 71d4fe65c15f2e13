"""An earlier state beside one of Terraform's, and one that two stacks have shared."""

import gzip
import json

import pytest

from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.backends.place import ANY_VERSION
from hclk8s.state.document.reading import read_document
from hclk8s.state.legacy.blocks import Blocks
from hclk8s.state.legacy.merging import Fate, Merger
from hclk8s.state.legacy.migration import load_earlier
from hclk8s.state.legacy.version_2 import TerraformOrigin
from hclk8s.state.model import State
from hclk8s.state.records import BuiltinRecord
from tests.legacy.earlier import BLOCKS, CLAIM, KEPT, PASSWORD, files_in, frozen, write_files
from tests.legacy.samples import record
from tests.support.terraform_states import resource, terraform_state

OURS, THEIRS = "state/default.json", "terraform.tfstate"


@pytest.fixture
def after_turns(new_stack):
    """OpenTofu made a password, and then:

    left: the earlier release applied, and left the password to it.
    taken: the earlier release took the password over, and replaced it.
    ours: the same, and then OpenTofu changed an output.
    theirs: the earlier release took it over, and then OpenTofu replaced it and changed an output.
    both: each replaced it.
    """

    def make(name, blocks=(PASSWORD, KEPT)):
        stack = new_stack("local", blocks=blocks)
        write_files(stack.folder, frozen(f"merge-{name}"))
        return stack

    return make


def password(state):
    return state.records[PASSWORD].attributes["result"]


def password_in(name, side):
    content = frozen(f"merge-{name}")[side]
    return password(load_earlier(content, side) or read_document(content, side))


def test_it_migrates_by_itself_if_terraforms_is_unwritten_and_nothing_was_left(after_turns):
    stack = after_turns("taken")
    theirs = json.loads((stack.folder / THEIRS).read_text())
    assert password(stack.store().read()) == password_in("taken", OURS) != password_in("taken", THEIRS)
    stack.migrate()
    document = json.loads((stack.folder / THEIRS).read_text())
    assert (document["lineage"], document["serial"] > theirs["serial"]) == (theirs["lineage"], True)
    assert [each["provider"] for each in document["resources"][:1]] == [theirs["resources"][0]["provider"]]
    assert password(stack.store().read()) == password_in("taken", OURS)


@pytest.mark.parametrize(
    ("name", "flags", "side", "said", "note"),
    [
        ("left", (), THEIRS, "only in Terraform's state", "first"),
        ("ours", (), OURS, "changed by hclk8s", "second"),
        ("theirs", (), THEIRS, "changed by Terraform", "second"),
        ("both", (f"-ours={PASSWORD}",), OURS, "DIFFERENT", "second"),
        ("both", (f"-theirs={PASSWORD}",), THEIRS, "DIFFERENT", "second"),
    ],
)
def test_anything_else_waits_for_takeover(after_turns, offline_cli, name, flags, side, said, note):
    stack = after_turns(name)
    with pytest.raises(DiagnosticError, match=r"(?s)hclk8s takeover.*two separate states"):
        stack.store().read()
    assert f"{PASSWORD}: {said}" in offline_cli(stack.folder, "takeover", *flags, stdin="yes\n").checked().out
    merged = stack.store().read()
    assert (password(merged), merged.outputs["note"].value) == (password_in(name, side), note)


@pytest.mark.parametrize(
    ("name", "command", "said"),
    [
        ("left", ["apply", "-auto-approve"], "hclk8s takeover"),
        ("left", ["state", "rm", KEPT], "hclk8s takeover"),
        ("left", ["takeover"], "cancelled"),
        ("left", ["takeover", "-input=false"], "-auto-approve"),
        ("left", ["takeover", "-auto-approve", f"-ours={KEPT}"], "not in dispute"),
        ("both", ["takeover", "-auto-approve"], "needs a choice"),
    ],
)
def test_nothing_is_written_without_consent(after_turns, offline_cli, name, command, said):
    folder = after_turns(name).folder
    result = offline_cli(folder, *command, stdin="no\n")
    assert (result.code, said in result.out + result.err) == (1, True), result
    assert frozen(f"merge-{name}").items() <= files_in(folder).items()


def test_takeover_says_what_the_next_apply_would_destroy(after_turns):
    assert "destroys it" in dict(after_turns("left", blocks=[KEPT]).store().merge().rows)[PASSWORD]


@pytest.mark.parametrize("is_overridden", [False, True])
def test_the_two_can_stay_separate(after_turns, offline_cli, is_overridden):
    folder, env = after_turns("left").folder, {"HCLK8S_BACKEND": "local" if is_overridden else None}
    assert ("push -force own.tfstate" in offline_cli(folder, "plan", env=env).err) == is_overridden
    offline_cli(folder, "takeover", "-separate=own.tfstate", env=env).checked()
    backend = "" if is_overridden else 'terraform {\n backend "local" { path = "apart.tfstate" }\n}\n'
    (folder / "main.tf").write_text(backend + 'resource "terraform_data" "kept" { input = "as it was" }\n')
    if not is_overridden:
        offline_cli(folder, "init", "-reconfigure").checked()
    offline_cli(folder, "state", "push", *(["-force"] if is_overridden else []), "own.tfstate", env=env).checked()
    assert offline_cli(folder, "state", "list", env=env).checked().out == f"{KEPT}\n"
    assert "0 to add, 0 to change, 0 to destroy" in offline_cli(folder, "plan", env=env).checked().out
    assert (folder / THEIRS).read_bytes() == frozen("merge-left")[THEIRS]


def test_what_was_left_to_a_state_that_is_not_found_is_not_made_anew_unasked(after_turns):
    stack = after_turns("left")
    (stack.folder / THEIRS).rename(stack.folder / "pulled")
    with pytest.raises(DiagnosticError, match=f"may hold {PASSWORD}"):
        stack.store().read()
    stack.environ["HCLK8S_TERRAFORM_STATE"] = "pulled"
    with pytest.raises(DiagnosticError, match=f"holds {PASSWORD}"):
        stack.store().read()
    stack.migrate()
    del stack.environ["HCLK8S_TERRAFORM_STATE"]
    assert password(stack.store().read()) == password_in("left", THEIRS)


def test_the_mark_stops_a_copy_of_the_folder_that_lacks_terraforms_file(after_turns):
    stack = after_turns("taken")
    stack.migrate()
    (stack.folder / THEIRS).unlink()
    with pytest.raises(DiagnosticError, match=r"went to .*terraform.tfstate"):
        stack.store().read()


def test_the_empty_state_that_init_leaves_counts_as_none(new_stack):
    stack = new_stack("s3").install()
    stack.store().place.put(terraform_state(serial=9).encode(), ANY_VERSION)
    state = stack.store().read()
    assert (state.lineage, state.serial, PASSWORD in state.records) == ("theirs", 9, True)


def hosted(address, **attributes):
    (found,) = read_document(terraform_state(resource(address, attributes)).encode(), "").records.values()
    return found


def merged(ours, theirs, *, is_written, taken=()):
    states = (State(name, 5, {each.key: each for each in side}) for name, side in (("a", ours), ("b", theirs)))
    origin = TerraformOrigin("b", 4 if is_written else 5, taken=taken)
    return Merger(next(states), origin, next(states), Blocks(lambda: None), list).merged()


WEB, DATABASE = record("web"), hosted("aws_db_instance.a", id="a", password="one", size=1)


@pytest.mark.parametrize(
    ("ours", "theirs", "is_written", "fate"),
    [
        (WEB, WEB, True, Fate.AGREED),
        (None, WEB, False, Fate.DELETED),
        (None, WEB, True, Fate.ONLY_THEIRS),
        (replace(WEB, uid="anew"), WEB, False, Fate.OURS_CHANGED),
        (replace(WEB, uid="anew"), WEB, True, Fate.DISPUTED),
        (replace(WEB, address=record("moved").address), WEB, True, Fate.TWIN.format(record("moved").key)),
        (None, DATABASE, False, Fate.ONLY_THEIRS),
        (hosted(DATABASE.key, id="a", password="one", size=2), DATABASE, True, Fate.REFRESHED),
        (hosted(DATABASE.key, id="a", password="two", size=1), DATABASE, True, Fate.DISPUTED),
        (hosted(DATABASE.key, id="b", password="one", size=1), DATABASE, True, Fate.DISPUTED),
    ],
)
def test_the_fate_of_an_instance_with_no_history_to_go_by(ours, theirs, is_written, fate):
    result = merged([ours] if ours else [], [theirs], is_written=is_written)
    assert result.rows[theirs.key] == fate
    assert list(result.state.records.values()) == ([ours] if ours else [] if fate == Fate.DELETED else [theirs])
    assert result.disputes == ({theirs.key: theirs} if fate == Fate.DISPUTED else {})


def test_terraforms_value_stays_where_ours_is_only_a_hash():
    theirs = hosted("terraform_data.a", id="one", triggers_replace={"value": "hush", "type": "string"})
    ours = BuiltinRecord(theirs.address, instance_id="one", arguments={"triggers_replace": {"salt": "", "scrypt": ""}})
    kept = merged([ours], [theirs], is_written=False).state.records[ours.key]
    assert (kept.arguments, kept.attributes) == (ours.arguments, theirs.attributes)


def test_what_was_taken_over_and_then_destroyed_does_not_come_back():
    assert merged([], [DATABASE], is_written=True, taken=[DATABASE.key]).state.is_empty


@pytest.fixture(params=["s3", "http"])
def two_stacks(request, new_stack):
    """They share one earlier state, in which the claim is the second's and the rest is the first's."""
    workspace = "prod" if request.param == "s3" else "default"
    first = new_stack(request.param, workspace=workspace, blocks=[each for each in BLOCKS if each != CLAIM]).install()
    other = {name: f"{url}-other" for name, url in first.place.arguments.items() if name == "address"}
    place = first.place.but(**other, lock_address=None) if other else first.place.but(workspace_key_prefix="other")
    return first, new_stack(place, workspace=workspace, blocks=[CLAIM])


@pytest.mark.parametrize("step", [1, -1], ids=["first", "second"])
def test_two_stacks_that_shared_one_state_are_asked_and_each_gets_its_own(two_stacks, step):
    for stack in two_stacks[::step]:
        with pytest.raises(DiagnosticError, match="another stack's"):
            stack.store().read()
        stack.migrate()
    first, second = (each.store().read() for each in two_stacks)
    assert (first.records.keys(), second.records.keys()) == (set(BLOCKS) - {CLAIM}, {f"{CLAIM}[0]"})
    assert first.lineage != second.lineage
    assert [each.store().merge() for each in two_stacks] == [None, None]


def put_as_objects(stack, state):
    manifest = {name: state[name] for name in ("format", "version", "lineage", "serial")} | {"generation": "a"}
    stack.put("state", json.dumps(manifest).encode() + b"\n" + gzip.compress(json.dumps(state).encode()))


def test_a_stack_with_the_same_blocks_does_not_replace_the_others_objects_unasked(new_stack, offline_cli):
    stack = new_stack("http")
    state = json.loads(frozen("merge-left")[OURS])
    del state["terraform"]
    put_as_objects(stack, state)

    def run(argument, *command):
        (stack.folder / "main.tf").write_text(f'{stack.place.block}resource "terraform_data" "kept" {{ {argument} }}')
        return offline_cli(stack.folder, *command, env=stack.environ)

    run('input = "as it was"', "plan", "-destroy").checked()
    for command in ("apply", "destroy"):
        assert "may be another stack's" in run("triggers_replace = 1", command, "-auto-approve").err
    run("triggers_replace = 1", "takeover", "-auto-approve").checked()
    assert "1 destroyed" in run("triggers_replace = 1", "apply", "-auto-approve").checked().out


@pytest.mark.parametrize("name", ["left", "taken"])
def test_renewing_a_lock_on_an_http_server_neither_merges_nor_passes_for_terraforms_write(new_stack, name):
    stack, files = new_stack("http", blocks=[PASSWORD, KEPT]), frozen(f"merge-{name}")
    put_as_objects(stack, json.loads(files[OURS]))
    stack.store().place.put(files[THEIRS], ANY_VERSION)
    before, store = stack.store().merge(), stack.store()
    with store.lock("takeover"):
        store._show_life()
        store._show_life()
    after = stack.store().merge()
    assert (after.rows, bool(after.obstacle), after.doubt) == (before.rows, name == "left", before.doubt)
