"""Recording a rollback as `helm rollback` does: a new revision, which is a copy of the earlier one."""

import base64
import gzip
import json
from datetime import UTC, datetime
from typing import Any

from hclk8s.cluster.client import Cluster
from hclk8s.mapping.objects import ApiObject
from hclk8s.providers.helm.installed.edits import HELM_MANAGER
from hclk8s.providers.helm.installed.releases import ReleaseHistory
from hclk8s.providers.helm.rollback.snapshots import stored_record

#: What makes one revision the same as another.
_SUBSTANCE = ("chart", "config", "manifest")


def record_rollback(earlier: ApiObject, history: ReleaseHistory, cluster: Cluster) -> tuple[int, datetime]:
    """Make the earlier record the last, unless `atomic` has already. Return that revision's number and time."""
    release, number, now = _release_in(earlier), history.latest + 1, datetime.now(UTC)
    if history.exists and (stored := stored_record(history, history.latest, cluster)):
        last = _release_in(stored)
        is_same = all(last.get(name) == release.get(name) for name in _SUBSTANCE)
        if is_same and last["info"]["status"] == release["info"]["status"]:
            return history.latest, datetime.fromisoformat(last["info"]["last_deployed"])
    info = release["info"] | {"last_deployed": now.isoformat(), "description": f"Rollback to {release['version']}"}
    body = _holding(earlier, release | {"version": number, "info": info}, now)
    body["metadata"] = {"name": history.record_name(number), "labels": body["metadata"]["labels"]}
    cluster.create(history.kind, body, namespace=history.namespace, manager=HELM_MANAGER)
    for each in (each for each, status in history.statuses.items() if status == "deployed"):
        if info["status"] == "deployed" and (stored := stored_record(history, each, cluster)):
            old = _release_in(stored)
            superseded = _holding(stored, old | {"info": old["info"] | {"status": "superseded"}}, now)
            cluster.replace(history.kind, superseded, manager=HELM_MANAGER)
    return number, now


def _release_in(stored: ApiObject) -> Any:
    encoded = stored["data"]["release"]
    encoded = base64.b64decode(encoded) if stored["kind"] == "Secret" else encoded
    return json.loads(gzip.decompress(base64.b64decode(encoded)))


def _holding(stored: ApiObject, release: Any, time: datetime) -> ApiObject:
    encoded = base64.b64encode(gzip.compress(json.dumps(release).encode()))
    encoded = base64.b64encode(encoded) if stored["kind"] == "Secret" else encoded
    about = {"version": release["version"], "status": release["info"]["status"], "modifiedAt": int(time.timestamp())}
    labels = stored["metadata"]["labels"] | {name: str(each) for name, each in about.items()}
    return stored | {"metadata": stored["metadata"] | {"labels": labels}, "data": {"release": encoded.decode()}}
