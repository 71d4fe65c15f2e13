"""The last states that hclk8s saved. They serve people, and a run goes on without them."""

import gzip
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from hclk8s.base.times import current_time
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.backends.place import Shelf
from hclk8s.state.backends.service import Service, in_parallel
from hclk8s.state.document.checks import Damage, expect_fields, read_json, write_json
from hclk8s.state.document.reading import damaged
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.locking.holder import this_user
from hclk8s.state.model import State

KEPT = 20


class PastState(NamedTuple):
    serial: int
    time: str
    who: str
    resources: int
    outputs: int


class History:
    """An entry is named by its serial. It is a line that describes the state, and then that state, compressed."""

    def __init__(self, service: Service, shelf: Shelf | None, sealing: Sealing) -> None:
        self._failing_to, self._optional_shelf, self._sealing = service.failing_to, shelf, sealing

    @property
    def _shelf(self) -> Shelf:
        if self._optional_shelf is None:
            raise error("This backend keeps no history", "Its server may keep earlier versions itself.")
        return self._optional_shelf

    def add(self, state: State, content: bytes, *, reseal: bool) -> None:
        """`content` is sealed. With `reseal`, older entries get the present encryption. This never fails."""
        time = current_time().replace("T", " ").replace("Z", " UTC")
        entry = PastState(state.serial, time, this_user(), len(state.records), len(state.outputs))
        with suppress(DiagnosticError), self._failing_to("write"), ThreadPoolExecutor(1) as pool:
            pool.submit(self._put, entry._asdict() | {"lineage": state.lineage}, content)
            serials = [each for each in self._serials() if each != state.serial]
            # A later serial is left from a state that has been deleted or put back.
            kept = [each for each in serials if each < state.serial][1 - KEPT :]
            if outdated := [str(each) for each in serials if each not in kept]:
                self._shelf.delete(outdated)
            if reseal:
                in_parallel(self._reseal, kept)

    def _put(self, line: dict[str, Any], content: bytes) -> None:
        shelf = self._shelf
        shelf.put(str(line["serial"]), write_json(line) + gzip.compress(content, compresslevel=1, mtime=0))

    def _reseal(self, serial: int) -> None:
        try:
            line, packed = self._entry(serial)
            self._put(line, self._sealing.seal(self._opened(serial, packed)))
        except DiagnosticError:  # It must not stay behind in plain text, or under a key that has been given up.
            self._shelf.delete([str(serial)])

    def entries(self) -> list[PastState]:
        """The newest first."""
        with self._failing_to("read"):
            lines = (line for line, _ in in_parallel(self._entry, reversed(self._serials())))
            return [PastState(*(line[name] for name in PastState._fields)) for line in lines]

    def content(self, serial: int) -> bytes:
        with self._failing_to("read"):
            return self._opened(serial, self._entry(serial)[1])

    def newest(self) -> int:
        """The highest serial, or 0."""
        with suppress(DiagnosticError), self._failing_to("read"):
            return max(self._serials(), default=0)
        return 0

    def overtaking(self, state: State) -> int | None:
        """The serial of the newest entry, if the state cannot have descended from that."""
        with suppress(DiagnosticError), self._failing_to("read"):
            lineage = self._entry(newest)[0].get("lineage") if (newest := self.newest()) else None
            if lineage and (lineage != state.lineage or newest > state.serial):
                return newest
        return None

    def clear(self) -> None:
        with suppress(DiagnosticError), self._failing_to("write"):
            self._shelf.delete(self._shelf.names())

    def _serials(self) -> list[int]:
        return sorted(int(name) for name in self._shelf.names() if name.isdecimal())

    def _entry(self, serial: int) -> tuple[dict[str, Any], bytes]:
        if not (content := self._shelf.get(str(serial))):
            kept = ", ".join(map(str, self._serials())) or "none"
            raise error(f"The history has no serial {serial}", f"It has these: {kept}.")
        line, _, packed = content.partition(b"\n")
        try:
            return expect_fields(read_json(line), PastState.__annotations__), packed
        except Damage as damage:
            raise damaged(f"Serial {serial} of the history", damage) from None

    def _opened(self, serial: int, packed: bytes) -> bytes:
        name = f"Serial {serial} of the history"
        try:
            return self._sealing.open(gzip.decompress(packed), name, may_be_plain=True)
        except (OSError, EOFError, zlib.error):
            raise damaged(name, Damage("its content does not decompress")) from None
