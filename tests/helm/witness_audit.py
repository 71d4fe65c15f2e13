"""The API server's own account of who asked it to write."""

import json
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit


@contextmanager
def writes_to(sandbox):
    """Gives a list that will hold the requests to write, dry runs aside, that the sandbox got meanwhile."""
    writes = []
    with sandbox.audit_log.open() as log:
        log.read()
        yield writes
        events = map(json.loads, log)
        writes += (f"{each['verb']} {each['requestURI']}" for each in events if not _is_dry_run(each))


def _is_dry_run(event):
    return parse_qs(urlsplit(event["requestURI"]).query).get("dryRun") == ["All"]
