"""How the states of two workspaces tell that they have the same release, which has no UID."""

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.mapping.objects import dig
from hclk8s.state.records import Record


def own_mark(record: Record, cluster: Fingerprint | None) -> str:
    """Its name with its cluster. A state that Terraform wrote names no cluster, so the first install's time serves."""
    if cluster:
        return f"{record.object_key} in {cluster.uid or cluster.server}"
    metadata = record.attributes.get("metadata")
    installed = dig(metadata[0] if isinstance(metadata, list) and metadata else metadata, "first_deployed")
    return f"{record.object_key} since {installed}" if installed else str(record.object_key)


def possible_marks(record: Record, cluster: Fingerprint | None) -> list[str]:
    """Each mark that another state may have for the release, depending on how much that state knows."""
    without_uid = cluster and cluster._replace(uid=None)
    marks = [own_mark(record, each) for each in (cluster, without_uid, None)]
    return list(dict.fromkeys([*marks, str(record.object_key)]))
