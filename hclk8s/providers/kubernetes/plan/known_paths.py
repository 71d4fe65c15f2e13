"""Whether a block already knows its value for a field that the server has named."""

from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import ApiObject, ApiPath, dig


def nearest_present(path: ApiPath, *trees: ApiObject) -> ApiPath:
    """The longest start of a path that one of the trees has. The server also names fields that it made itself."""
    while path and all(dig(tree, *path) is None for tree in trees):
        path = path[:-1]
    return path


def is_known_at(api_object: ApiObject, path: ApiPath) -> bool:
    return is_known(dig(api_object, *nearest_present(path, api_object))) or _is_omitted(api_object, path)


def _is_omitted(api_object: ApiObject, path: ApiPath) -> bool:
    return bool(path) and isinstance(holder := dig(api_object, *path[:-1]), dict) and path[-1] not in holder
