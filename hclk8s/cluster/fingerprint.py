"""Telling one cluster from another."""

from typing import NamedTuple


class Fingerprint(NamedTuple):
    server: str
    #: SHA-256 of the certificate authority; empty if the connection names none.
    ca: str
    #: The UID of `kube-system`, where the account may read it.
    uid: str | None


def same_cluster(recorded: Fingerprint, current: Fingerprint) -> bool:
    """The UID decides where both sides have one, as it outlives a new address and a rotated authority."""
    if recorded.uid and current.uid:
        return recorded.uid == current.uid
    return (recorded.server, recorded.ca) == (current.server, current.ca)
