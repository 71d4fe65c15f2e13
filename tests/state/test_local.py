import resource
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.backends.local import LocalStore
from hclk8s.state.format.current import load_state
from hclk8s.state.model import Put
from tests.state.samples import bulky, names, record, save


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state" / "default.json"


@pytest.fixture
def journal(path):
    """A saved record, and two more in the journal."""
    store = LocalStore(path)
    save(store, record("a"))
    with store.lock("apply"):
        store.append([Put(record("b"))])
        store.append([Put(record("c"))])
    return path.with_name("default.json.journal")


def test_reading_makes_no_file(path):
    assert not LocalStore(path).read().exists
    assert not path.parent.exists()


def test_every_file_is_private_and_the_previous_version_is_kept(path, journal):
    save(LocalStore(path))
    store = LocalStore(path)
    with store.lock("apply"):
        store.append([Put(record("d"))])
        assert {stat.S_IMODE(each.stat().st_mode) for each in path.parent.rglob("*") if each.is_file()} == {0o600}
    assert names(load_state(path.with_name("default.json.backup").read_bytes(), "backup")) == ["a"]


@pytest.mark.parametrize(("cut", "kept"), [(1, ["a", "b", "c"]), (2, ["a", "b"]), (90, ["a", "b"])])
def test_a_torn_last_line_is_dropped_and_the_next_run_appends_after_it(path, journal, cut, kept):
    journal.write_bytes(journal.read_bytes()[:-cut])
    store = LocalStore(path)
    assert names(store.read()) == kept
    with store.lock("apply"):
        store.append([Put(record("d"))])
    assert names(LocalStore(path).read()) == [*kept, "d"]


@pytest.mark.parametrize("number", [1, 2, 3])
def test_other_damage_to_the_journal_stops_the_run(path, journal, number):
    lines = journal.read_bytes().splitlines(keepends=True)
    lines[number - 1] = lines[number - 1][:30] + b"\n"
    journal.write_bytes(b"".join(lines))
    with pytest.raises(DiagnosticError, match=f"journal, line {number}"):
        save(LocalStore(path))
    assert journal.read_bytes() == b"".join(lines)


def test_a_journal_that_outlives_its_save_is_not_replayed(path, journal):
    outdated, store = journal.read_bytes(), LocalStore(path)
    with store.lock("state rm"):
        state = store.read()
        del state.records[record("b").key]
        store.save(state)
    journal.write_bytes(outdated)
    assert names(store.read()) == ["a", "c"]
    with store.lock("apply"):
        store.append([Put(record("d"))])
    assert names(store.read()) == ["a", "c", "d"]


def test_a_journal_without_its_state_is_refused(path, journal):
    path.unlink()
    with pytest.raises(DiagnosticError, match="is missing"):
        LocalStore(path).read()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": "hclk8s-state", ', "damaged"),
        (b'{"format": "hclk8s-state", "version": 99}', "newer"),
        (b'{"version": 4, "terraform_version": "1.11.5"}', "Terraform's state"),
    ],
)
def test_a_file_that_cannot_be_understood_stays_as_it_is(path, content, message):
    path.parent.mkdir()
    path.write_bytes(content)
    with pytest.raises(DiagnosticError, match=message):
        save(LocalStore(path), record("a"))
    assert path.read_bytes() == content


def test_a_linked_state_stays_a_link(path, tmp_path):
    save(LocalStore(path))
    (link := tmp_path / "link.json").symlink_to(path)
    save(LocalStore(link), record("a"))
    assert link.is_symlink()
    assert names(LocalStore(path).read()) == ["a"]


def test_a_folder_that_cannot_be_made_is_found_at_the_lock(path):
    path.parent.write_text("a file")
    with pytest.raises(DiagnosticError, match="Cannot lock the state"), LocalStore(path).lock("apply"):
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
    with pytest.raises(DiagnosticError, match="Cannot write the state"), files_limited_to(0):
        LocalStore(path).lock("apply").__enter__()


def test_writes_that_run_out_of_space_leave_the_state_whole(path, journal):
    store = LocalStore(path)
    with store.lock("apply"):
        state = store.read()
        state.play(Put(bulky("big")))
        for write in (lambda: store.append([Put(bulky("big"))]), lambda: store.save(state)):
            with pytest.raises(DiagnosticError, match="Cannot write the state"), files_limited_to(100_000):
                write()
            assert names(LocalStore(path).read()) == ["a", "b", "c"]
        store.append([Put(record("d"))])
    assert names(LocalStore(path).read()) == ["a", "b", "c", "d"]


HOLDER = """
import sys
from pathlib import Path
from hclk8s.state.backends.local import LocalStore
from hclk8s.state.model import Put
from tests.state.samples import record
store = LocalStore(Path(sys.argv[1]))
with store.lock("apply"):
    store.append([Put(record("a"))])
    print(flush=True)
    input()
"""


def test_the_lock_dies_with_its_process_and_cannot_be_forced(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, path], cwd=Path(__file__).parents[2], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(DiagnosticError, match=rf"process {holder.pid}\b.*cannot be forced"):
            LocalStore(path).force_unlock("any")
        holder.send_signal(signal.SIGKILL)
    assert names(save(LocalStore(path))) == ["a"]


def test_each_read_under_the_lock_is_of_the_files_as_they_are(path, journal):
    store = LocalStore(path)
    with store.lock("apply"):
        store.read().records.clear()
        assert names(store.read()) == ["a", "b", "c"]
        journal.unlink()
        assert names(store.read()) == ["a"]
