"""The `store` block of `terraform_data`, which keeps a write-only input in state as one of its two outputs.

Among the arguments, its `input` is the value that is kept. Only the attributes have Terraform's shape.
"""

from hclk8s.config.decode import Arguments
from hclk8s.config.schema import AttributeSchema, BlockSchema, NestedSchema
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.plain import spelt_alike
from hclk8s.hcl.types import ANY, BOOL, ObjectType
from hclk8s.hcl.values import CONCEALED, UNKNOWN, Value, is_known, is_null, mark, sensitive, unmark, unmark_deep

STORE = "store"
_ATTRIBUTES = {
    "input": AttributeSchema(ANY, write_only=True),
    "version": AttributeSchema(ANY),
    **dict.fromkeys(("sensitive", "replace"), AttributeSchema(BOOL)),
    "output": AttributeSchema(ANY, optional=False, computed=True),
    "sensitive_output": AttributeSchema(ANY, optional=False, computed=True, sensitive=True),
}
STORE_SCHEMA = NestedSchema(BlockSchema(_ATTRIBUTES), max_items=1, single=True)
STORE_TYPE = ObjectType({name: each.type for name, each in _ATTRIBUTES.items()})


def with_store_settled(arguments: Arguments) -> Arguments:
    """The input loses its marks. Terraform then shows a secret unless `sensitive` is set; we conceal it."""
    store = unmark(arguments.get(STORE))[0]
    if isinstance(store, list):  # as a block is decoded
        store = unmark(store[0])[0]
    if not isinstance(store, dict):
        return arguments
    value, marks = unmark_deep(store.get("input"))
    if value is not None and (marks or _is_set(store, "sensitive")):
        value = sensitive(value) if _is_set(store, "sensitive") else mark(value, (CONCEALED,))
    settings = {name: store.get(name) for name in ("version", "sensitive", "replace")}
    return arguments | {STORE: settings | {"input": value}}


def store_attributes(store: Value) -> Value:
    if not isinstance(store, dict):
        return store
    output = "sensitive_output" if _is_set(store, "sensitive") else "output"
    return dict.fromkeys(_ATTRIBUTES) | store | {"input": None, output: store["input"]}


def store_from_attributes(attributes: Value) -> Arguments:
    store = unmark(attributes.get(STORE))[0]
    if store is None:
        return {}
    kept = store.get("output") if is_null(store.get("sensitive_output")) else store["sensitive_output"]
    return with_store_settled({STORE: store | {"input": kept}})


def takes_input(arguments: Arguments, before: Arguments) -> bool:
    """Whether the input is to be stored anew. With a `version`, only a change of that says so."""
    store, earlier = arguments.get(STORE), before.get(STORE) or {}
    if store is None:
        return False
    if not (isinstance(store, dict) and is_known([store["sensitive"], store["replace"]])):
        raise error("Unexpected unknown value", 'In a store block, "sensitive" and "replace" must be known at plan.')
    if is_null(store["input"]) and is_null(earlier.get("input")):
        return False
    name = "input" if is_null(store["version"]) else "version"
    now, then = unmark_deep([store[name], earlier.get(name)])[0]
    return not (is_known(now) and spelt_alike(then, now))


def planned_store(arguments: Arguments, before: Arguments, *, applying: bool) -> Arguments:
    """The arguments with the input that will be kept. A new one may be ephemeral, so no plan holds it."""
    if STORE not in arguments:
        return arguments
    if not takes_input(arguments, before):
        kept = (before.get(STORE) or {}).get("input")
    else:
        kept = arguments[STORE]["input"] if applying else UNKNOWN
    return with_store_settled(arguments | {STORE: arguments[STORE] | {"input": kept}})


def calls_for_replacement(arguments: Arguments, before: Arguments) -> bool:
    return takes_input(arguments, before) and _is_set(arguments[STORE], "replace")


def _is_set(store: Value, name: str) -> bool:
    return unmark(store.get(name))[0] is True
