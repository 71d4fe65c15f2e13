import os
import threading
import time
from types import SimpleNamespace

import pytest

from hclk8s.base import caches
from hclk8s.base.caches import cache_folder, in_turn, read_cache, write_cache


@pytest.fixture(autouse=True)
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return cache_folder("kind").iterdir


@pytest.mark.parametrize(("bound", "size"), [("MAX_ENTRIES", 2), ("MAX_BYTES", 28)])
def test_the_least_recently_used_entries_go(bound, size, entries, monkeypatch):
    for key in "abcd":
        write_cache("kind", key, b"0123456789")
    for each in entries():
        os.utime(each, (0, 1000))
    for key in "ac":
        read_cache("kind", key)
    monkeypatch.setattr(caches, bound, size)
    caches._prune_once.cache_clear()  # as in a later run
    write_cache("kind", "e", b"new")
    assert [key for key in "abcde" if read_cache("kind", key)] == ["a", "c", "e"]


def test_an_entry_of_another_user_is_not_read(monkeypatch):
    write_cache("kind", "key", b"content")
    assert read_cache("kind", "key") == b"content"
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert read_cache("kind", "key") is None


def test_the_entry_of_another_key_is_not_taken_for_this_ones(entries):
    for key in "ab":
        write_cache("kind", key, key.encode())
    first, second = entries()
    first.replace(second)
    assert [read_cache("kind", key) for key in "ab"] == [None, None]


def test_a_user_with_no_home_does_without(monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    write_cache("kind", "key", b"content")
    assert read_cache("kind", "key") is None


@pytest.mark.parametrize(("patience", "expected"), [(60, b"made"), (0, None)])
def test_whoever_comes_second_finds_what_the_first_made_unless_that_takes_too_long(patience, expected, monkeypatch):
    found, has_waited = [], threading.Event()

    def second():
        with in_turn("kind"):
            found.append(read_cache("kind", "a"))
        has_waited.set()

    with in_turn("kind"):
        monkeypatch.setattr(caches, "_TURN_SECONDS", patience)
        monkeypatch.setattr(caches, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: has_waited.set()))
        (thread := threading.Thread(target=second)).start()
        has_waited.wait()
        write_cache("kind", "a", b"made")
    thread.join()
    assert found == [expected]
