"""The objects of an earlier state in PostgreSQL: the rows of a table beside Terraform's."""

import uuid
from typing import Any

from psycopg.errors import InsufficientPrivilege, UndefinedTable

from hclk8s.state.backends.pg import Postgres
from hclk8s.state.backends.place import ABSENT, ANY_VERSION, Stored

_INSERT = "INSERT INTO {ours} (version, content, name) VALUES (%s, %s, %s) ON CONFLICT (name) DO "
_WRITES = {
    ABSENT: _INSERT + "NOTHING",
    ANY_VERSION: _INSERT + "UPDATE SET version = excluded.version, content = excluded.content",
}
_UPDATE = "UPDATE {ours} SET version = %s, content = %s WHERE name = %s AND version = %s"


class Table:
    def __init__(self, service: Postgres) -> None:
        self._execute = service.execute

    def get(self, name: str) -> Stored | None:
        row = self._execute("SELECT content, version FROM {ours} WHERE name = %s", name).fetchone()
        return Stored(*row) if row else None

    def put(self, name: str, content: bytes, expected: str) -> str | None:
        values: list[Any] = [version := uuid.uuid4().hex, content, name, *([] if expected in _WRITES else [expected])]
        return version if self._execute(_WRITES.get(expected, _UPDATE), *values).rowcount else None

    def delete(self, name: str) -> None:
        self._execute("DELETE FROM {ours} WHERE name = %s", name)

    def names(self, prefix: str) -> list[str]:
        return [name for (name,) in self._execute("SELECT name FROM {ours} WHERE strpos(name, %s) = 1", prefix)]

    def is_denied(self, failure: Exception) -> bool:
        return isinstance(failure, InsufficientPrivilege | UndefinedTable)
