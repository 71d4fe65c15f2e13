"""The pg backend. Terraform takes every row of its table for a workspace, so our objects have a table of their own."""

import threading
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hclk8s.state.backends.service import (
    ABSENT,
    ANY_VERSION,
    CONNECT_SECONDS,
    READ_SECONDS,
    Refused,
    Service,
    Stored,
)

_CREATE = "CREATE TABLE IF NOT EXISTS {ours} (name text PRIMARY KEY, version text NOT NULL, content bytea NOT NULL)"
_INSERT = "INSERT INTO {ours} (version, content, name) VALUES (%s, %s, %s) ON CONFLICT (name) DO "
_WRITES = {
    ABSENT: _INSERT + "NOTHING",
    ANY_VERSION: _INSERT + "UPDATE SET version = excluded.version, content = excluded.content",
}
_UPDATE = "UPDATE {ours} SET version = %s, content = %s WHERE name = %s AND version = %s"
_ADVISORY_LOCKS = """
    SELECT 1 FROM pg_locks JOIN pg_database ON pg_database.oid = database, {theirs} AS states
    WHERE locktype = 'advisory' AND granted AND datname = current_database() AND objsubid = 1
    AND (classid::bigint << 32 | objid::bigint) = states.id AND states.name = %s
"""


class Postgres(Service):
    type = "pg"
    may_ignore_conditions = False

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        self._schema = arguments.get("schema_name") or "terraform_remote_state"
        self._table = arguments.get("table_name") or "states"
        self._connection: Any = None
        self._connecting = threading.Lock()
        self.description = f"table {self._schema}.{self._table}"
        with self.failing_to("read"):
            from psycopg import ProgrammingError
            from psycopg.conninfo import conninfo_to_dict

            try:
                self._parameters = conninfo_to_dict(arguments.get("conn_str", ""))
            except ProgrammingError:  # Its message quotes the string, password and all.
                raise Refused("its conn_str is not a connection string") from None
        if database := self._parameters.get("dbname") or environ.get("PGDATABASE"):
            self.description += f" of database {database}"

    def _execute(self, statement: str, *values: object) -> Any:
        import psycopg
        from psycopg.sql import SQL, Identifier

        with self._connecting:
            if self._connection is None or self._connection.closed:
                patience = {"connect_timeout": CONNECT_SECONDS, "tcp_user_timeout": READ_SECONDS * 1000}
                parameters: dict[str, Any] = patience | self._parameters
                # A pooler in front of the server may not keep prepared statements.
                self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **parameters)
        schema, table = self._schema, self._table
        tables = {"ours": Identifier(schema, f"hclk8s_{table}"), "theirs": Identifier(schema, table)}
        return self._connection.execute(SQL(statement).format(schema=Identifier(schema), **tables), values or None)

    def _rows(self, statement: str, *values: object) -> list[Any]:
        """A table is made by the first write, so a missing one is an empty one."""
        from psycopg.errors import UndefinedTable

        try:
            return list(self._execute(statement, *values))
        except UndefinedTable:
            return []

    def get(self, name: str) -> Stored | None:
        rows = self._rows("SELECT content, version FROM {ours} WHERE name = %s", name)
        return Stored(*rows[0]) if rows else None

    def put(self, name: str, content: bytes, expected: str) -> str | None:
        from psycopg.errors import UndefinedTable

        version = uuid.uuid4().hex
        values = (version, content, name, *([] if expected in _WRITES else [expected]))
        try:
            written = self._execute(_WRITES.get(expected, _UPDATE), *values)
        except UndefinedTable:
            self._create_table()
            written = self._execute(_WRITES.get(expected, _UPDATE), *values)
        return version if written.rowcount else None

    def _create_table(self) -> None:
        from psycopg.errors import DuplicateObject, DuplicateTable, InsufficientPrivilege, UniqueViolation

        has_schema = self._rows("SELECT 1 FROM pg_namespace WHERE nspname = %s", self._schema)
        for statement in [_CREATE] if has_schema else ["CREATE SCHEMA IF NOT EXISTS {schema}", _CREATE]:
            try:
                self._execute(statement)
            except (UniqueViolation, DuplicateObject, DuplicateTable):
                continue  # Another run has just made it.
            except InsufficientPrivilege:
                wanted = _CREATE.format(ours=f"{self._schema}.hclk8s_{self._table}")
                raise Refused(f"this role may not create our table. Have its owner run: {wanted}") from None

    def delete(self, name: str) -> None:
        self.delete_all([name])

    def delete_all(self, names: Sequence[str]) -> None:
        self._rows("DELETE FROM {ours} WHERE name = ANY(%s) RETURNING 1", list(names))

    def names(self, prefix: str) -> list[str]:
        return [name for (name,) in self._rows("SELECT name FROM {ours} WHERE strpos(name, %s) = 1", prefix)]

    def terraform_name(self, workspace: str) -> str:
        return workspace

    def terraform_state(self, workspace: str) -> bytes:
        rows = self._rows("SELECT data FROM {theirs} WHERE name = %s", workspace)
        return (rows[0][0] or "").encode() if rows else b""

    def terraform_workspaces(self) -> list[str]:
        return [name for (name,) in self._rows("SELECT name FROM {theirs}")]

    def terraform_lock(self, workspace: str) -> bytes | None:
        return b"" if self._rows(_ADVISORY_LOCKS, workspace) else None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
