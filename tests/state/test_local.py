"""A state in a file, which is written in place."""

import resource
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.document.reading import read_document
from hclk8s.state.document.writing import write_document
from hclk8s.state.model import Put
from tests.state.samples import bulky, in_file, names, record, save


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state" / "default.json"


def test_reading_makes_no_file(path):
    assert not in_file(path).read().exists
    assert not path.parent.exists()


def test_every_file_is_private_and_the_previous_version_is_kept(path):
    save(in_file(path), record("a"))
    path.chmod(0o644)
    inode = path.stat().st_ino
    save(in_file(path), record("b"))
    assert {stat.S_IMODE(each.stat().st_mode) for each in path.parent.rglob("*") if each.is_file()} == {0o600}
    assert names(read_document(path.with_name("default.json.backup").read_bytes(), "backup")) == ["a"]
    assert path.stat().st_ino == inode


@pytest.mark.parametrize("share", [0, 0.01, 0.1, 0.5, 0.99, 1])
@pytest.mark.parametrize(("before", "after"), [("abc", "a"), ("a", "abc"), ("ab", "ac")])
def test_a_write_that_was_cut_short_gives_one_whole_state(path, share, before, after):
    state, old = save(in_file(path), *map(record, before)), path.read_bytes()
    state.records, state.serial = {each.key: each for each in map(record, after)}, 2
    new = write_document(state)
    path.with_name(".default.json.next").write_bytes(new)
    path.write_bytes(new[: (cut := int(len(new) * share))] + old[cut:])
    expected = list(before if path.read_bytes() == old else after)
    assert names(in_file(path).read()) == expected
    with in_file(path).lock("apply"):
        assert names(read_document(path.read_bytes(), "state")) == expected


def test_a_leftover_copy_does_not_undo_what_terraform_wrote_since(path):
    save(in_file(path), record("a"))
    leftover = path.read_bytes()
    save(in_file(path), record("b"))
    path.with_name(".default.json.next").write_bytes(leftover)
    assert names(in_file(path).read()) == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b'{"version": 4, ', "damaged"), (b'{"version": 5}', "Unsupported version"), (b'{"name": "shop"}', "damaged")],
)
def test_a_file_that_cannot_be_understood_stays_as_it_is(path, content, message):
    path.parent.mkdir()
    path.write_bytes(content)
    with pytest.raises(DiagnosticError, match=message):
        save(in_file(path), record("a"))
    assert [(each, each.read_bytes()) for each in path.parent.iterdir()] == [(path, content)]


def test_a_linked_state_stays_a_link(path, tmp_path):
    save(in_file(path))
    (link := tmp_path / "link.json").symlink_to(path)
    save(in_file(link), record("a"))
    assert link.is_symlink()
    assert names(in_file(path).read()) == ["a"]


def test_a_folder_that_cannot_be_made_is_found_at_the_lock(path):
    path.parent.write_text("a file")
    with pytest.raises(DiagnosticError, match="Cannot lock the state"), in_file(path).lock("apply"):
        pytest.fail("the lock was granted")


@contextmanager
def files_limited_to(size):
    """Writes past the size fail part of the way, as on a full disk, even for root."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_is_found_at_the_lock(path):
    with pytest.raises(DiagnosticError, match="Cannot lock the state"), files_limited_to(0):
        in_file(path).lock("apply").__enter__()


def test_a_write_that_runs_out_of_space_leaves_the_state_whole(path):
    store = in_file(path)
    save(store, record("a"))
    with store.lock("apply"):
        state = store.read()
        state.play(Put(bulky("big")))
        with pytest.raises(DiagnosticError, match="Cannot write the state"), files_limited_to(100_000):
            store.save(state)
        assert names(in_file(path).read()) == ["a"]
        store.save(state)
    assert names(in_file(path).read()) == ["a", "big"]


HOLDER = """
import sys
from pathlib import Path
from hclk8s.state.model import State
from tests.state.samples import in_file, record
store = in_file(Path(sys.argv[1]))
with store.lock("apply"):
    store.write(State(records={record("a").key: record("a")}))
    print(flush=True)
    input()
"""


def test_the_lock_dies_with_its_process_and_cannot_be_forced(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, path], cwd=Path(__file__).parents[2], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(DiagnosticError, match=r"for apply.*cannot be forced"):
            in_file(path).force_unlock("any")
        holder.send_signal(signal.SIGKILL)
    assert names(save(in_file(path))) == ["a"]


def test_the_drafts_of_a_killed_run_are_removed(path):
    save(in_file(path), record("a"))
    drafts = [path.with_name(f".{name}.k1ll3d_x") for name in (".default.json.next", "default.json.backup")]
    for draft in drafts:
        draft.write_bytes(path.read_bytes())
    save(in_file(path))
    assert [draft for draft in drafts if draft.exists()] == []
