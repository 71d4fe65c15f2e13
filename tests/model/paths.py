"""Places in an API object. In `spec/ports[http]/port`, the brackets choose a list's item by its name."""

import copy


def put(api_object, path, value):
    holder, key, name = _walk(api_object, path)
    if name is None:
        holder[key] = copy.deepcopy(value)
    else:
        item = _item(holder, key, name)
        item.clear()
        item.update(copy.deepcopy(value), name=name)


def drop(api_object, path):
    holder, key, name = _walk(api_object, path)
    if name is None:
        holder.pop(key, None)
    else:
        holder[key] = [each for each in holder.get(key, []) if each["name"] != name]


def _walk(holder, path):
    """What holds the last step, which is made if need be, and that step's key and item name."""
    *steps, last = map(_parsed, path.split("/"))
    for key, name in steps:
        holder = holder.setdefault(key, {}) if name is None else _item(holder, key, name)
    return holder, *last


def _parsed(step):
    key, _, name = step.removesuffix("]").partition("[")
    return key, name or None


def _item(holder, key, name):
    items = holder.setdefault(key, [])
    if not any(each["name"] == name for each in items):
        items.append({"name": name})
    return next(each for each in items if each["name"] == name)
