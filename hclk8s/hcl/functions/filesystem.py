"""Functions on paths and files."""

from __future__ import annotations

import base64
import os
import posixpath
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader

from hclk8s.hcl.calls import CallError
from hclk8s.hcl.functions.family import Family, Run
from hclk8s.hcl.limits import MAX_FILE_BYTES, file_too_large
from hclk8s.hcl.types import BOOL, STRING, SetType
from hclk8s.hcl.values import Value, make_set, nfc

FAMILY = Family()


def _clean(path: str) -> str:
    # POSIX lets exactly two leading slashes mean something, so normpath keeps them.
    return posixpath.normpath(path).replace("//", "/")


@FAMILY.define(STRING, returns=STRING)
def abspath(run: Run, path: str) -> str:
    return _clean(posixpath.join(run.folder.absolute().as_posix(), path))


@FAMILY.define(STRING, returns=STRING)
def basename(path: str) -> str:
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")


@FAMILY.define(STRING, returns=STRING)
def dirname(path: str) -> str:
    return _clean(posixpath.dirname(path))


@FAMILY.define(STRING, returns=STRING)
def pathexpand(path: str) -> str:
    if not path.startswith("~"):
        return path
    if path[1:2] not in ("", "/", "\\"):
        raise CallError("cannot expand another user's home directory", 0)
    return _clean(f"{os.path.expanduser('~')}/{path[1:]}")


def _located(run: Run, path: str) -> str:
    return abspath(run, pathexpand(path))


@contextmanager
def _reporting(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise CallError("no file exists at this path", 0, quoting=path) from None
    except OSError as failure:
        raise CallError(f"cannot read the file ({failure.strerror})", 0, quoting=path) from None
    except ValueError:
        raise CallError("a path cannot hold a null character", 0) from None


def _check_regular(located: str, path: str) -> None:
    """Reading a pipe or a device might never end."""
    mode = os.stat(located).st_mode
    if not stat.S_ISREG(mode):
        raise CallError(
            f"this is a {'directory' if stat.S_ISDIR(mode) else 'special file'}, not a file", 0, quoting=path
        )


@contextmanager
def opened(run: Run, path: str) -> Iterator[BufferedReader]:
    located = _located(run, path)
    with _reporting(path):
        _check_regular(located, path)
        with open(located, "rb") as stream:
            yield stream


def _read(run: Run, path: str) -> bytes:
    with opened(run, path) as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise file_too_large("The file")
    return content


@FAMILY.define(STRING, returns=STRING)
def file(run: Run, path: str) -> str:
    try:
        return _read(run, path).decode()
    except UnicodeDecodeError:
        raise CallError("the file is not valid UTF-8; filebase64() reads any file", 0, quoting=path) from None


@FAMILY.define(STRING, returns=STRING)
def filebase64(run: Run, path: str) -> str:
    return base64.b64encode(_read(run, path)).decode()


@FAMILY.define(STRING, returns=BOOL)
def fileexists(run: Run, path: str) -> bool:
    with _reporting(path):
        try:
            _check_regular(_located(run, path), path)
        except FileNotFoundError:
            return False
    return True


@FAMILY.define(STRING, STRING, returns=SetType(STRING))
def fileset(run: Run, path: str, pattern: str) -> Value:
    from hclk8s.hcl.functions.globs import matching_files

    root = abspath(run, path)
    with _reporting(path):
        if os.path.isdir(root):
            matches = matching_files(root, pattern)
        else:  # The path may be a pattern too.
            matches = matching_files("/" if path.startswith("/") else abspath(run, "."), f"{path}/{pattern}")
    found = [posixpath.relpath(each, root) for each in matches]
    return make_set([nfc(os.fsencode(each).decode(errors="replace")) for each in found], STRING)
