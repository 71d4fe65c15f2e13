"""The pg backend's lock: advisory locks, which end with the connection that holds them.

Both tools lock the number of the workspace's row. Until there is a row, each holds a creation key of its own instead,
and no run of that tool can lock any workspace. We cannot make the row early, since neither reads an empty one. So we
hold both creation keys until our first write. We hold them shared, and keep out our own runs with a key of ours.
"""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from hclk8s.state.backends.place import Lock, Renewal
from hclk8s.state.backends.record_lock import RACES, Unsettled
from hclk8s.state.backends.service import CONNECT_SECONDS, Refused
from hclk8s.state.locking.holder import Holder, LockInfo

_TERRAFORM_CREATION_KEY = -1
#: With the keepalives, the server notices within 15 s that a holder's machine has gone.
_BEGIN = """
    SELECT pg_try_advisory_lock(%s::bigint)
        AND pg_try_advisory_lock_shared(%s::bigint) AND pg_try_advisory_lock_shared(%s::bigint),
    set_config('application_name', %s, false), set_config('tcp_keepalives_idle', '5', false),
    set_config('tcp_keepalives_interval', '3', false), set_config('tcp_keepalives_count', '3', false)
"""
_MOVE_TO_ROW = """
    SELECT CASE WHEN pg_try_advisory_lock(id)
        THEN pg_advisory_unlock_shared(%s::bigint) AND pg_advisory_unlock_shared(%s::bigint) ELSE false END
    FROM {theirs} WHERE name = %s
"""
_END = "SELECT pg_advisory_unlock_all(), set_config('application_name', '', false)"
_HOLDERS = """
    SELECT pid, application_name, usename, host(client_addr),
        to_char(backend_start AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
    FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND mode = 'ExclusiveLock' AND objsubid = 1
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND (classid::bigint << 32 | objid::bigint) = ANY(%s::bigint[])
    ORDER BY array_position(%s::bigint[], classid::bigint << 32 | objid::bigint)
"""


class Database(Protocol):
    """What the lock needs of the service."""

    schema: str
    table: str

    def execute(self, statement: str, *values: object) -> Any: ...

    def execute_on(self, connection: Any, statement: str, *values: object) -> Any: ...

    def rows(self, execute: Callable[..., Any], statement: str, *values: object) -> list[Any]: ...

    def make_tables(self, execute: Callable[..., Any]) -> None: ...

    def lend_connection(self) -> Any: ...

    def give_back(self, connection: Any) -> None: ...


class AdvisoryLock(Lock):
    """A holder's stamp is the server's process for its connection."""

    renewal = Renewal.NEEDLESS

    def __init__(self, service: Database, workspace: str) -> None:
        self._service, self._name = service, workspace
        table = f"{service.schema}\0{service.table}".encode()
        self._creation_keys = _TERRAFORM_CREATION_KEY, -_fnv1(table)
        self._our_key = int.from_bytes(hashlib.sha256(table + f"\0{workspace}".encode()).digest()[:7]) | 1 << 62
        #: From `acquire` until `release`, even if it breaks, so that nothing goes out on another as if it had the lock.
        self._connection: Any = None
        self._is_on_row = False

    def execute(self, statement: str, *values: object) -> Any:
        """On the connection that has the lock, while there is one."""
        if (connection := self._connection) is None:
            return self._service.execute(statement, *values)
        if connection.closed:
            raise Refused("the connection that held the lock has been lost")
        return self._service.execute_on(connection, statement, *values)

    def acquire(self, ours: LockInfo) -> Holder | None:
        for _ in range(RACES):
            self._connection, self._is_on_row, is_taken = self._service.lend_connection(), False, False
            try:
                is_taken = self._take(ours)
            finally:
                if not is_taken:
                    self.release(ours)
            if is_taken:
                return None
            if holder := self.holder():
                return holder
        raise Unsettled

    def _take(self, ours: LockInfo) -> bool:
        from psycopg.errors import UndefinedTable

        if not self.execute(_BEGIN, self._our_key, *self._creation_keys, f"{ours.id} {ours.who}").fetchone()[0]:
            return False
        try:
            row = self.execute(_MOVE_TO_ROW, *self._creation_keys, self._name).fetchone()
        except UndefinedTable:
            self._service.make_tables(self.execute)
            return True
        self._is_on_row = bool(row and row[0])
        return row is None or self._is_on_row

    def move_to_row(self) -> None:
        """Once the row exists, lock that and let go of the creation keys."""
        if self._connection is not None and not self._is_on_row:
            self._is_on_row = self.execute(_MOVE_TO_ROW, *self._creation_keys, self._name).fetchone()[0]

    def renew(self, ours: LockInfo) -> bool:
        from psycopg import OperationalError

        if (connection := self._connection) is None:
            return False
        with suppress(OperationalError):
            connection.execute("SELECT 1")
        return not connection.closed

    def release(self, ours: LockInfo) -> None:
        from psycopg import Error

        connection, self._connection = self._connection, None
        if connection is None:
            return
        try:
            connection.execute(_END)
        except Error:
            connection.close()
        else:
            self._service.give_back(connection)

    def holder(self) -> Holder | None:
        rows = self._service.rows(self._service.execute, "SELECT id FROM {theirs} WHERE name = %s", self._name)
        keys = [*(number for (number,) in rows), self._our_key, *self._creation_keys]
        for process, application, role, address, since in self._service.execute(_HOLDERS, keys, keys):
            lock_id, _, who = (application or "").partition(" ")
            if not (info := LockInfo(lock_id, who=who, created=since or "")).is_ours:
                # Terraform says nothing of itself. The server hides the address and the time from other roles.
                who = f"PostgreSQL process {process} of role {role}" + (f" at {address}" if address else "")
                info = info._replace(id=str(process), who=who)
            return Holder(info, info.id, "", process)
        return None

    def force(self, holder: Holder) -> None:
        from psycopg.errors import InsufficientPrivilege

        deadline = time.monotonic() + CONNECT_SECONDS
        while (found := self.holder()) and found.lock_id == holder.lock_id:
            if time.monotonic() > deadline:
                raise Refused(f"PostgreSQL process {found.stamp}, which holds the lock, does not end")
            try:
                self._service.execute("SELECT pg_terminate_backend(%s::int)", found.stamp)
            except InsufficientPrivilege:
                raise Refused(
                    f"this role may not end PostgreSQL process {found.stamp}, whose lock ends with its run"
                ) from None
            time.sleep(0.05)


def _fnv1(content: bytes) -> int:
    """The 32-bit hash from which OpenTofu makes its creation key."""
    value = 0x811C9DC5
    for byte in content:
        value = (value * 0x01000193 & 0xFFFFFFFF) ^ byte
    return value
