"""What `force_update` costs. Helm then writes each object whole, so all that others have set in it is lost."""

from collections.abc import Iterator

from hclk8s.mapping.server_defaults import without_defaults
from hclk8s.providers.helm.installed.drift import Installed
from hclk8s.providers.helm.installed.edits import other_writers
from hclk8s.providers.kubernetes.diff.fields import PathSet
from hclk8s.providers.kubernetes.diff.managers import Author
from hclk8s.providers.kubernetes.diff.removals import Search
from hclk8s.state.records import FieldPath


def overwritten(old: Installed) -> Iterator[FieldPath]:
    """The fields that others have edited or added. Kubernetes' controllers put theirs back, but for a replica count."""
    if (live := old.live) is None:
        return
    declared, shape = old.manifest.object, old.manifest.shape
    yield from (each.path for each in old.edits)
    search, bare = Search(PathSet(()), with_shared=True), without_defaults(live, shape)
    for owner in other_writers(live):
        if owner.author is not Author.CLUSTER or owner.subresource == "scale":
            yield from search.undeclared(owner.fields, declared, lambda: bare, shape)
