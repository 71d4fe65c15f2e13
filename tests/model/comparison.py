"""How two API objects differ, leaving aside what the cluster makes up anew for each object."""

import re

from tests.model.kinds import THEIRS

_MADE_UP = re.compile(
    r"status\b|metadata/(namespace|uid|resourceVersion|generation|creationTimestamp|managedFields|finalizers)"
    r"|metadata/annotations/(deployment.kubernetes.io/revision|deprecated.daemonset.template.generation)"
    r"|.*controller-uid$"
)
_ALLOCATED = re.compile(r"spec/(clusterIP|clusterIPs/\d+|healthCheckNodePort|ports/\d+/nodePort)$")


def differences(found, expected):
    """A line for each value that differs."""
    found, expected = dict(_leaves(found)), dict(_leaves(expected))
    return [
        f"{path} is {found.get(path, 'absent')}, and should be {expected.get(path, 'absent')}"
        for path in sorted(found.keys() | expected.keys())
        if found.get(path) != expected.get(path)
    ]


def _leaves(value, path=""):
    if _MADE_UP.match(path):
        return
    if isinstance(value, list) and value:
        # The declared items must be in order. Where someone else's stands among them is the server's choice.
        value = dict(enumerate(sorted(value, key=lambda item: isinstance(item, dict) and item.get("name") == THEIRS)))
    if isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _leaves(each, f"{path}/{key}" if path else key)
    else:
        # Whether a value was allocated counts, and so does being headless. Which value it got does not.
        yield path, "allocated" if _ALLOCATED.match(path) and value != "None" else repr(value)
