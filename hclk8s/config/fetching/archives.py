"""Unpacking a module's archive, with nothing written outside its folder."""

from __future__ import annotations

import hashlib
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path, PureWindowsPath
from typing import IO

from hclk8s.config.fetching.web import check_package_size
from hclk8s.hcl.diagnostics import error

FORMATS = ("zip", "tar", "tar.gz", "tgz", "tar.bz2", "tar.tbz2", "tbz2", "tar.xz", "txz")
# Each entry counts as at least a disk block, which also bounds how many there can be.
_LEAST_ENTRY_BYTES = 4096
_ALGORITHMS_BY_DIGITS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}


def unpack_archive(
    save: Callable[[IO[bytes]], object], archive_format: str | None, checksum: str, destination: Path
) -> None:
    """`save` writes the archive to a file. With no format, its content says which it is."""
    if archive_format not in (*FORMATS, None):
        raise error("Invalid module source", f"The archive's format must be one of {', '.join(FORMATS)}.")
    with tempfile.TemporaryFile(dir=destination.parent) as file:
        save(file)
        file.seek(0)
        is_zip = archive_format == "zip" if archive_format else file.read(2) == b"PK"
        file.seek(0)
        if checksum:
            _verify(file, checksum)
        destination.mkdir()
        try:
            (_unzip if is_zip else _untar)(file, destination)
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError) as failure:
            raise error("Cannot unpack the module", f"{str(failure).splitlines()[0].rstrip(':')}.") from None


def _verify(file: IO[bytes], checksum: str) -> None:
    named, _, expected = checksum.lower().rpartition(":")
    algorithm = named or _ALGORITHMS_BY_DIGITS.get(len(expected), "")
    if algorithm not in _ALGORITHMS_BY_DIGITS.values():
        raise error("Invalid module source", 'A checksum is "md5", "sha1", "sha256" or "sha512", a colon and a digest.')
    digest = hashlib.new(algorithm)
    while chunk := file.read(1 << 20):
        digest.update(chunk)
    file.seek(0)
    if digest.hexdigest() != expected:
        raise error("Wrong checksum", f"The download has {algorithm}:{digest.hexdigest()}.")


def _unzip(file: IO[bytes], destination: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        check_entries((each.filename, each.file_size) for each in archive.infolist())
        for each in archive.infolist():
            path = Path(archive.extract(each, destination))
            # A module may run its own scripts.
            path.chmod(path.stat().st_mode | each.external_attr >> 16 & 0o111)


def _untar(file: IO[bytes], destination: Path) -> None:
    if not hasattr(tarfile, "data_filter"):
        raise error("Cannot unpack the module", "Unpacking a tar file safely takes Python 3.11.4 or later.")
    with tarfile.open(fileobj=file) as archive:
        check_entries((each.name, each.size) for each in archive)
        for each in archive:
            # Chains of links have got past Python's own filter, so a link may only point downwards.
            if (each.issym() or each.islnk()) and _leads_out(each.linkname):
                raise error("Cannot unpack the module", f"The link {each.name!r} points up or out of its folder.")
        archive.extractall(destination, filter="data")


def check_entries(entries: Iterable[tuple[str, int]]) -> None:
    total = 0
    for name, size in entries:
        total += max(size, _LEAST_ENTRY_BYTES)
        check_package_size(total)
        if _leads_out(name):
            raise error("Cannot unpack the module", f"The entry {name!r} leads out of the module's folder.")


def _leads_out(name: str) -> bool:
    path = PureWindowsPath(name)  # splits at either kind of slash
    return bool(path.anchor) or ".." in path.parts
