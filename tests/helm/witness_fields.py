"""Comparing a planned change of one object with what became of it, field by field."""

from kubernetes.utils import parse_quantity

from hclk8s.hcl.values import Unknown

_ABSENT = object()
#: Helm, the API server or a controller writes these, whatever the manifest says.
_WRITTEN_ANYWAY = {
    ("metadata", "labels", "app.kubernetes.io/managed-by"),
    ("metadata", "annotations", "meta.helm.sh/release-name"),
    ("metadata", "annotations", "meta.helm.sh/release-namespace"),
    ("metadata", "annotations", "deployment.kubernetes.io/revision"),
    ("metadata", "annotations", "deprecated.daemonset.template.generation"),
    ("metadata", "annotations", "pv.kubernetes.io/bind-completed"),
    ("metadata", "annotations", "pv.kubernetes.io/bound-by-controller"),
    ("metadata", "annotations", "volume.kubernetes.io/storage-provisioner"),
    ("metadata", "annotations", "volume.beta.kubernetes.io/storage-provisioner"),
    ("spec", "volumeName"),
    ("spec", "template", "spec", "serviceAccount"),
}
#: Where the server writes a quantity in its shortest form.
_QUANTITIES = {"limits", "requests", "hard", "sizeLimit", "divisor"}


def fields(value, path=()):
    """Every node by its path: a scalar as itself, and a map or a list as its type."""
    if isinstance(value, dict):
        members = value.items()
    elif isinstance(value, list):
        names = [each.get("name") if isinstance(each, dict) else None for each in value]
        are_named = all(isinstance(each, str) for each in names) and len(set(names)) == len(names)
        members = zip(names, value, strict=True) if are_named else enumerate(value)
    else:
        return {} if value is None else {path: value}
    found = {path: dict if isinstance(value, dict) else list}
    for name, each in members:
        found |= fields(each, (*path, name))
    return found


def untrue_values(said, live):
    """The known values of `said` that `live` does not have. Both are from `fields`."""
    for path, value in said.items():
        if not (isinstance(value, Unknown | type) or _is_stored_as(path, value, live.get(path, _ABSENT))):
            yield path, f"is {_shown(live, path)}, not {value!r}"


def untrue_changes(said_before, said_after, before, after):
    """The differences between the change that was planned and the one that was made, but for the new values."""
    planned, made = _changed(said_before, said_after), _changed(before, after)
    old = {path: said_before[path] for path in planned & said_before.keys()}
    yield from ((path, f"before the apply {words}") for path, words in untrue_values(old, before))
    for path in planned - said_after.keys():
        # A field that the server gives a default may well come back.
        if _is_a_key(path) and old[path] not in (dict, list) and path in after and not _is_unknown(path, said_after):
            yield path, "was to be removed, and is still there"
    # A change in a list without names may move the defaults of its elements.
    moved = {path[: index + 1] for path in planned for index, step in enumerate(path) if isinstance(step, int)}
    for path in made - _WRITTEN_ANYWAY:
        is_declared = path in said_before or path in said_after
        reasons = planned if is_declared else planned | moved
        is_leaf = not isinstance(after.get(path, before.get(path)), type)
        if is_leaf and not any(each in reasons for each in _lineage(path)):
            yield path, f"went from {_shown(before, path)} to {_shown(after, path)}, which was not planned"


def _changed(before, after):
    return {path for path in before.keys() | after.keys() if before.get(path, _ABSENT) != after.get(path, _ABSENT)}


def _lineage(path):
    return (path[:length] for length in range(1, len(path) + 1))


def _is_unknown(path, said):
    return any(isinstance(said.get(each), Unknown) for each in _lineage(path))


def _is_a_key(path):
    return path not in _WRITTEN_ANYWAY and not {"labels", "annotations", "data", "env", "args"}.isdisjoint(path[:-1])


def _is_stored_as(path, said, live):
    if live is _ABSENT:
        return not said and path[0] != "data"  # The server leaves out a field that has its zero value.
    if said == "" and path[-1] != "value" and not _is_a_key(path):
        return True  # It gives an empty field its default.
    if said != live and not _QUANTITIES.isdisjoint(path):
        return parse_quantity(str(said)) == parse_quantity(live)
    return said == live


def _shown(found, path):
    return repr(found[path])[:200] if path in found else "absent"
