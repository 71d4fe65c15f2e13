"""The pg backend. Terraform takes every row of its table for a workspace, so the history has a table of its own."""

import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hclk8s.state.backends.pg_connection import parameters_in, tls_defaults
from hclk8s.state.backends.pg_lock import AdvisoryLock
from hclk8s.state.backends.place import ABSENT, ANY_VERSION, Place, Stored
from hclk8s.state.backends.service import CONNECT_SECONDS, READ_SECONDS, Refused, Service

_HISTORY_TABLE = (
    "CREATE TABLE IF NOT EXISTS {ours} (name text PRIMARY KEY, version text NOT NULL, content bytea NOT NULL)"
)
#: The tables, by the argument that says not to make each part. A row's number is its lock in the whole database.
_PARTS = {
    "skip_table_creation": (
        "CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint",
        "CREATE TABLE IF NOT EXISTS {theirs} "
        "(id bigint NOT NULL DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY, name text UNIQUE, data text)",
        _HISTORY_TABLE,
    ),
    "skip_index_creation": ("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {theirs} (name)",),
}
_INSERT = "INSERT INTO {theirs} (data, name) VALUES (%s, %s) ON CONFLICT (name) DO "
_WRITES = {ABSENT: _INSERT + "NOTHING", ANY_VERSION: _INSERT + "UPDATE SET data = excluded.data"}
_UPDATE = "UPDATE {theirs} SET data = %s WHERE name = %s AND xmin::text = %s"


class Postgres(Service):
    type = "pg"

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        self.schema = arguments.get("schema_name") or "terraform_remote_state"
        self.table = arguments.get("table_name") or "states"
        self._connection: Any = None
        self._lent: Any = None
        self._connecting = threading.RLock()
        self.description = f"table {self.schema}.{self.table}"
        with self.failing_to("read"):
            self._parameters = parameters_in(arguments.get("conn_str", ""))
        if database := self._parameters.get("dbname") or environ.get("PGDATABASE"):
            self.description += f" of database {database}"

    def place(self, workspace: str) -> Place:
        return _Row(self, workspace)

    def workspaces(self) -> list[str]:
        return [name for (name,) in self.rows(self.execute, "SELECT name FROM {theirs} WHERE name IS NOT NULL")]

    def execute(self, statement: str, *values: object) -> Any:
        """The statement may name the {schema}, Terraform's table as {theirs}, and the history's as {ours}."""
        with self._connecting:
            if self._lent is not None and not self._lent.closed:  # Another would take several round trips to open.
                return self.execute_on(self._lent, statement, *values)
            self._connection = self._take_connection()
            return self.execute_on(self._connection, statement, *values)

    def execute_on(self, connection: Any, statement: str, *values: object) -> Any:
        from psycopg.sql import SQL, Identifier

        names = {
            "schema": [self.schema],
            "theirs": [self.schema, self.table],
            "ours": [self.schema, f"hclk8s_{self.table}"],
            "index": [self.arguments.get("index_name") or "states_by_name"],
        }
        quoted = {key: Identifier(*(part.replace("%", "%%") for part in parts)) for key, parts in names.items()}
        return connection.execute(SQL(statement).format(**quoted), values)

    def lend_connection(self) -> Any:
        """A connection that no other lock gets until it is given back."""
        with self._connecting:
            self._lent = self._take_connection()
            return self._lent

    def _take_connection(self) -> Any:
        import psycopg

        connection, self._connection = self._connection, None
        if connection is not None and not connection.closed:
            return connection
        defaults: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS, "tcp_user_timeout": READ_SECONDS * 1000}
        defaults |= tls_defaults(self._parameters, self.environ)
        defaults |= self._parameters
        # A pooler in front of the server may not keep prepared statements.
        return psycopg.connect(autocommit=True, prepare_threshold=None, **defaults)

    def give_back(self, connection: Any) -> None:
        with self._connecting:
            self.close()
            self._connection, self._lent = connection, None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def rows(self, execute: Callable[..., Any], statement: str, *values: object) -> list[Any]:
        """A missing table is an empty one, if it is one that the first write would make."""
        from psycopg.errors import UndefinedTable

        try:
            return list(execute(statement, *values))
        except UndefinedTable:
            if self.arguments.get("skip_table_creation"):
                raise
            if self.arguments.get("skip_schema_creation") and not self._has_schema(execute):
                raise Refused(f"there is no schema {self.schema}, and skip_schema_creation is set") from None
            return []

    def with_table(self, execute: Callable[..., Any], statement: str, *values: object) -> Any:
        """Execute a statement on Terraform's table. If that or its index is missing, make it as Terraform would."""
        from psycopg.errors import InvalidColumnReference, UndefinedTable

        with suppress(UndefinedTable, InvalidColumnReference):
            return execute(statement, *values)
        self.make_tables(execute)
        return execute(statement, *values)

    def make_tables(self, execute: Callable[..., Any]) -> None:
        from psycopg.errors import InsufficientPrivilege

        parts = [each for switch, group in _PARTS.items() if not self.arguments.get(switch) for each in group]
        if not self.arguments.get("skip_schema_creation"):
            # Even with IF NOT EXISTS, making a schema takes a right that Terraform does not need.
            with suppress(InsufficientPrivilege):
                _create(execute, "CREATE SCHEMA IF NOT EXISTS {schema}", *parts)
                return
        _create(execute, *parts)

    def _has_schema(self, execute: Callable[..., Any]) -> bool:
        return bool(execute("SELECT 1 FROM pg_namespace WHERE nspname = %s", self.schema).rowcount)


def _create(execute: Callable[..., Any], *statements: str) -> None:
    from psycopg.errors import DuplicateObject, DuplicateSchema, DuplicateTable, UniqueViolation

    for _ in statements:  # Each of them can lose one race with another run, which undoes the others.
        with suppress(UniqueViolation, DuplicateObject, DuplicateSchema, DuplicateTable):
            execute("; ".join(statements))
            return


class _Row(Place):
    """Its version is the transaction that last wrote it."""

    lock: AdvisoryLock

    def __init__(self, service: Postgres, workspace: str) -> None:
        self._service, self._name = service, workspace
        self.description = f'row "{workspace}" in {service.description}'
        self.lock = AdvisoryLock(service, workspace)
        self.shelf = _TableShelf(service, self.lock.execute, f"{workspace}/history/")

    def get(self) -> Stored:
        statement = "SELECT data, xmin::text FROM {theirs} WHERE name = %s"
        for data, version in self._service.rows(self.lock.execute, statement, self._name):
            return Stored((data or "").encode(), version)
        return Stored()

    def put(self, content: bytes, expected: str) -> str | None:
        statement, values = _WRITES.get(expected, _UPDATE), [content.decode(), self._name]
        if expected not in _WRITES:
            values.append(expected)
        for (version,) in self._service.with_table(self.lock.execute, f"{statement} RETURNING xmin::text", *values):
            self.lock.move_to_row()
            return str(version)
        found = self.get()
        return found.version if found.content == content else None

    def delete(self) -> None:
        self._service.rows(self.lock.execute, "DELETE FROM {theirs} WHERE name = %s RETURNING 1", self._name)


class _TableShelf:
    def __init__(self, service: Postgres, execute: Callable[..., Any], prefix: str) -> None:
        self._service, self._execute, self._prefix = service, execute, prefix

    def _rows(self, statement: str, *values: object) -> list[Any]:
        from psycopg.errors import UndefinedTable

        with suppress(UndefinedTable):
            return list(self._execute(statement, *values))
        return []

    def names(self) -> list[str]:
        rows = self._rows("SELECT name FROM {ours} WHERE strpos(name, %s) = 1", self._prefix)
        return [name.removeprefix(self._prefix) for (name,) in rows]

    def get(self, name: str) -> bytes | None:
        rows = self._rows("SELECT content FROM {ours} WHERE name = %s", self._prefix + name)
        return bytes(rows[0][0]) if rows else None

    def put(self, name: str, content: bytes) -> None:
        statement = (
            "INSERT INTO {ours} (name, version, content) VALUES (%s, %s, %s) "
            "ON CONFLICT (name) DO UPDATE SET version = excluded.version, content = excluded.content RETURNING 1"
        )
        values = self._prefix + name, uuid.uuid4().hex, content
        if self._rows(statement, *values):
            return
        if not self._service.arguments.get("skip_table_creation"):
            _create(self._execute, _HISTORY_TABLE)
        self._execute(statement, *values)

    def delete(self, names: Sequence[str]) -> None:
        if names:
            self._rows("DELETE FROM {ours} WHERE name = ANY(%s) RETURNING 1", [self._prefix + name for name in names])
