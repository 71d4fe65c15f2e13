"""What the s3 backend keeps in DynamoDB: a lock, and the state's digest."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from hclk8s.state.backends.record_lock import RecordLock
from hclk8s.state.locking.holder import Holder, LockInfo, load_holder


class Table(NamedTuple):
    """It gets, puts and deletes items, since Terraform's rights allow no more."""

    client: Callable[[], Any]
    name: str

    def get(self, key: str, attribute: str) -> str | None:
        """None if there is no such item."""
        item = self.client().get_item(TableName=self.name, Key={"LockID": {"S": key}}, ConsistentRead=True).get("Item")
        return item.get(attribute, {}).get("S", "") if item else None

    def put(self, key: str, attribute: str, text: str, **condition: Any) -> bool:
        return self._guarded("put_item", Item={"LockID": {"S": key}, attribute: {"S": text}}, **condition)

    def delete(self, key: str, **condition: Any) -> bool:
        return self._guarded("delete_item", Key={"LockID": {"S": key}}, **condition)

    def _guarded(self, operation: str, **parameters: Any) -> bool:
        client = self.client()
        try:
            getattr(client, operation)(TableName=self.name, **parameters)
        except client.exceptions.ConditionalCheckFailedException:
            return False
        return True


class Digest:
    """A wrong digest stops every reader, and a missing one stops none. So there is none while the state is written.

    Under the lock, it is deleted before the first write and put back after the last, which spares two requests a write.
    """

    def __init__(self, table: Table, path: str) -> None:
        self._table, self._key = table, f"{path}-md5"
        self.is_under_lock = False
        #: Known only under the lock.
        self.is_absent = False
        #: The digest of what was last written, until it is recorded.
        self.owed = ""

    def __str__(self) -> str:
        return f'the item "{self._key}" of table {self._table.name}'

    def read(self) -> str:
        """Empty if there is none. As for Terraform, one who only reads needs no right to the table."""
        with suppress(Exception):
            found = self._table.get(self._key, "Digest")
            self.is_absent = self.is_under_lock and found is None
            if found and re.fullmatch("[0-9a-f]{32}", found.lower()):
                return found.lower()
        return ""

    def before_write(self) -> None:
        self.owed = ""
        if not self.is_absent:
            self._table.delete(self._key)
            self.is_absent = self.is_under_lock

    def after_write(self, digest: str) -> None:
        self.owed = digest
        if not self.is_under_lock:
            self.record()

    def record(self) -> None:
        digest, self.owed = self.owed, ""
        with suppress(Exception):  # The state itself has been stored.
            self._table.put(self._key, "Digest", digest)


class ItemLock(RecordLock):
    """A holder's stamp is the item's text."""

    def __init__(self, table: Table, path: str, digest: Digest) -> None:
        self._table, self._path, self._digest = table, path, digest

    def holder(self) -> Holder | None:
        text = self._table.get(self._path, "Info")
        return None if text is None else load_holder(text.encode(), text)

    def _claim(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        other = super()._claim(ours, over)
        self._digest.is_under_lock = other is None
        return other

    def release(self, ours: LockInfo) -> None:
        try:
            if self._digest.owed and self.renew(ours):  # If the lock was lost, the state may be another by now.
                self._digest.record()
        finally:
            self._digest.is_under_lock, self._digest.is_absent, self._digest.owed = False, False, ""
        super().release(ours)

    def _write(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        text = _as_go_writes(ours.dump(self._path))
        is_written = self._table.put(self._path, "Info", text, **_unless_changed(over))
        return load_holder(text.encode(), text) if is_written else None

    def _remove(self, holder: Holder) -> bool:
        return self._table.delete(self._path, **_unless_changed(holder))


def _as_go_writes(info: bytes) -> str:
    """Terraform's force-unlock deletes the item only if its text is the very one that Terraform would write."""
    compact = json.dumps(json.loads(info), ensure_ascii=False, separators=(",", ":"))
    return re.sub("[<>&\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", compact)


def _unless_changed(seen: Holder | None) -> dict[str, Any]:
    if seen is None:
        return {"ConditionExpression": "attribute_not_exists(LockID)"}
    if not seen.stamp:
        return {"ConditionExpression": "attribute_not_exists(Info)"}
    return {"ConditionExpression": "Info = :seen", "ExpressionAttributeValues": {":seen": {"S": seen.stamp}}}
