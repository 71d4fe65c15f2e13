"""The last states that were saved. They serve people, and no run depends on them."""

import gzip
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from hclk8s.base.files import replace_file
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.locking.holder import this_run
from hclk8s.state.places.workdir import read_optional
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.format.current import damaged
from hclk8s.state.document.checks import Damage, expect_fields, read_json, write_json
from hclk8s.state.model import State

KEPT = 20


class Shelf(Protocol):
    """Where a backend keeps a history. Its methods raise `DiagnosticError`."""

    def names(self) -> list[str]: ...

    def get(self, name: str) -> bytes | None: ...

    def put(self, name: str, content: bytes) -> None: ...

    def delete(self, names: Sequence[str]) -> None: ...


class PastState(NamedTuple):
    serial: int
    time: str
    who: str
    resources: int
    outputs: int


class History:
    """An entry is named by its serial. It is a line that describes the state, and then that state as it was saved."""

    def __init__(self, shelf: Shelf | None, sealing: Sealing) -> None:
        self._shelf, self._sealing = shelf, sealing

    def add(self, state: State, packed: bytes, *, reseal: bool) -> None:
        """`packed` is sealed and then compressed. With `reseal`, older entries get the present encryption."""
        if (shelf := self._shelf) is None:
            return
        run = this_run("")
        line = write_json(PastState(state.serial, run.since, run.who, len(state.records), len(state.outputs))._asdict())
        with suppress(DiagnosticError), ThreadPoolExecutor(1) as pool:  # The state itself has been saved.
            pool.submit(shelf.put, str(state.serial), line + packed)
            serials = [each for each in self._serials() if each != state.serial]
            # A later serial is left from a state that has been deleted or restored from its backup.
            kept = [each for each in serials if each < state.serial][1 - KEPT :]
            shelf.delete([str(each) for each in serials if each not in kept])
            for serial in kept if reseal else ():
                self._reseal(shelf, serial)

    def _reseal(self, shelf: Shelf, serial: int) -> None:
        try:
            entry, packed = self._entry(serial)
            content = self._sealing.seal(self._opened(serial, packed))
            shelf.put(str(serial), write_json(entry._asdict()) + gzip.compress(content, compresslevel=1, mtime=0))
        except DiagnosticError:  # It must not stay behind in plain text, or under a key that has been given up.
            shelf.delete([str(serial)])

    def entries(self) -> list[PastState]:
        """The newest first."""
        with ThreadPoolExecutor(8) as pool:
            return [entry for entry, _ in pool.map(self._entry, reversed(self._serials()))]

    def content(self, serial: int) -> bytes:
        return self._opened(serial, self._entry(serial)[1])

    def clear(self) -> None:
        if self._shelf:
            self._shelf.delete(self._shelf.names())

    def _serials(self) -> list[int]:
        if self._shelf is None:
            raise error("This backend keeps no history", "Its server may keep earlier versions itself.")
        return sorted(int(name) for name in self._shelf.names() if name.isdecimal())

    def _entry(self, serial: int) -> tuple[PastState, bytes]:
        if not (content := self._shelf and self._shelf.get(str(serial))):
            kept = ", ".join(map(str, self._serials())) or "none"
            raise error(f"The history has no serial {serial}", f"It has these: {kept}.")
        line, _, packed = content.partition(b"\n")
        try:
            data = expect_fields(read_json(line), PastState.__annotations__)
        except Damage as damage:
            raise damaged(f"Serial {serial} of the history", damage) from None
        return PastState(*(data[name] for name in PastState._fields)), packed

    def _opened(self, serial: int, packed: bytes) -> bytes:
        name = f"Serial {serial} of the history"
        try:
            return self._sealing.open(gzip.decompress(packed), name, may_be_plain=True)
        except (OSError, EOFError, zlib.error):
            raise damaged(name, Damage("its content does not decompress")) from None


class FolderShelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        return [path.name for path in self._folder.glob("[0-9]*")]

    def get(self, name: str) -> bytes | None:
        return read_optional(self._folder / name)

    def put(self, name: str, content: bytes) -> None:
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            replace_file(self._folder / name, content, durable=False)

    def delete(self, names: Sequence[str]) -> None:
        with suppress(OSError):
            for name in names:
                (self._folder / name).unlink()
