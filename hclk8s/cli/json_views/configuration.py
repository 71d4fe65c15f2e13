"""The "configuration representation": each block's constants and references, before evaluation."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from hclk8s.cli.json_views.resources import provider_name
from hclk8s.cli.json_views.values import Json, masked, without_empty
from hclk8s.cli.views.masking import holds_secret
from hclk8s.config.addresses import InstanceAddress, format_key, module_prefix
from hclk8s.config.bodies import with_blocks
from hclk8s.config.model import Configuration, Module, ModuleCall, OutputBlock, ProviderName, Resource, Variable
from hclk8s.config.schema import BlockSchema
from hclk8s.config.secret_keys import public_key
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.evaluator import evaluate_constant
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Body, Expression, Traversal
from hclk8s.hcl.types import ANY, type_to_json
from hclk8s.hcl.values import sensitive
from hclk8s.mapping.catalog import Catalog

CallPath = tuple[str, ...]

#: Blocks that are an object, and not an array of them.
_SINGLE_BLOCKS = frozenset({"timeouts"})
_catalog = cache(Catalog)


def configuration_json(configuration: Configuration) -> Json:
    providers: dict[str, Json] = {}
    root = _module(configuration, (), {}, providers)
    return without_empty({"provider_config": dict(sorted(providers.items()))}) | {"root_module": root}


def _module(
    configuration: Configuration, path: CallPath, given: Mapping[ProviderName, str], providers: dict[str, Json]
) -> Json:
    """`given` has the keys in `providers` of what the caller hands down. This adds the module's own."""
    module, keys = configuration.modules[path], dict(given)
    for name, block in module.providers.items():
        if not (path and block.is_empty):
            keys[name] = f"{module_prefix(path)[:-1]}:{name}" if path else str(name)
            place = {"module_address": module_prefix(path)[:-1], "expressions": _body(block.body, None)}
            providers[keys[name]] = _provider(module, name) | without_empty(place)

    def key_of(name: ProviderName) -> str:
        key = keys.get(name, str(name))
        providers.setdefault(key, _provider(module, name))
        return key

    def call_json(call: ModuleCall) -> Json:
        handed = {theirs: key_of(ours) for theirs, ours in call.providers.items()}
        inherited = {name: key for name, key in keys.items() if not name.alias}
        child = _module(configuration, (*path, call.name), inherited | handed, providers)
        return _call(call, configuration.modules[(*path, call.name)]) | {"module": child}

    resources = sorted((_resource(each, key_of(each.provider)) for each in module.resources.values()), key=_by_address)
    return without_empty(
        {
            "outputs": {name: _output(each) for name, each in sorted(module.outputs.items())},
            "resources": resources,
            "actions": sorted(
                (_action(each, key_of(each.provider)) for each in module.actions.values()), key=_by_address
            ),
            "module_calls": {name: call_json(each) for name, each in sorted(module.calls.items())},
            "variables": {name: _variable(each) for name, each in sorted(module.variables.items())},
        }
    )


def _by_address(resource: Json) -> str:
    return str(resource["address"])


def _provider(module: Module, name: ProviderName) -> Json:
    full_name = provider_name(module.provider_type(name.name))
    return without_empty({"name": name.name, "full_name": full_name, "alias": name.alias})


def _action(action: Resource, provider_key: str) -> Json:
    names = {"address": f"action.{action.type}.{action.name}", "type": action.type, "name": action.name}
    return names | {"provider_config_key": provider_key} | without_empty(_repetition(action))


def _resource(resource: Resource, provider_key: str) -> Json:
    schema = None
    if resource.body.is_json:
        find = _catalog().data_source if resource.mode == "data" else _catalog().resource_type
        schema = found.schema if (found := find(resource.type)) else None
    return {
        "address": str(InstanceAddress((), resource.mode, resource.type, resource.name)),
        "mode": resource.mode,
        "type": resource.type,
        "name": resource.name,
        "provider_config_key": provider_key,
        "schema_version": 0,
        **without_empty({"expressions": _body(resource.body, schema), **_repetition(resource)}),
    }


def _call(call: ModuleCall, child: Module) -> Json:
    secrets = {name for name, variable in child.variables.items() if variable.sensitive or variable.ephemeral}
    arguments = {name: _expression(each.expression, name in secrets) for name, each in sorted(call.arguments.items())}
    source = _expression(call.source).get("constant_value")
    version = call.version and _expression(call.version).get("constant_value")
    return without_empty(
        {"source": source, "expressions": arguments, "version_constraint": version} | _repetition(call)
    )


def _repetition(block: Resource | ModuleCall) -> Json:
    return {
        "count_expression": block.count and _expression(block.count),
        "for_each_expression": block.for_each and _expression(block.for_each),
        "depends_on": _dependencies(block.depends_on),
    }


def _output(output: OutputBlock) -> Json:
    remarks = {
        "sensitive": output.sensitive,
        "depends_on": _dependencies(output.depends_on),
        "description": output.description,
    }
    return {"expression": _expression(output.value, output.sensitive or output.ephemeral)} | without_empty(remarks)


def _variable(variable: Variable) -> Json:
    default = sensitive(variable.default) if variable.sensitive or variable.ephemeral else variable.default
    remarks = {
        "type": variable.type is not ANY and type_to_json(variable.type),
        "description": variable.description,
        "required": variable.required,
        "sensitive": variable.sensitive,
    }
    return ({} if variable.required else {"default": masked(default)}) | without_empty(remarks)


def _body(body: Body, schema: BlockSchema | None) -> Json:
    """Only JSON needs the schema, to tell blocks from arguments. As in Terraform, dynamic blocks are left out."""
    body = with_blocks(body, dict.fromkeys(schema.blocks, 0) | {"dynamic": 1}) if schema else body
    found: Json = {name: _expression(each.expression) for name, each in body.attributes.items()}
    for block in body.blocks:
        if block.type != "dynamic":
            inner = _body(block.body, schema.blocks[block.type].block if schema else None)
            found[block.type] = inner if block.type in _SINGLE_BLOCKS else [*found.get(block.type, ()), inner]
    return dict(sorted(found.items()))


def _expression(expression: Expression, is_secret: bool = False) -> Json:
    if found := references(expression):
        return {"references": [name for each in found for name in _prefixes(each)]}
    try:
        value = evaluate_constant(expression)
    except DiagnosticError:
        return {}  # It calls a function, and so is no constant.
    if is_secret or holds_secret(expression.span):
        value = sensitive(value)
    return {"constant_value": masked(value, keep_keys=not is_secret)}


def _prefixes(traversal: Traversal) -> Iterator[str]:
    """The whole reference, then each shorter one down to the block that it names."""
    source = traversal.span.text.replace('\\"', '"')  # The tree does not tell `a.b` from `a["b"]`.

    def spelled(step: str | int) -> str:
        is_name = isinstance(step, str) and step.replace("-", "_").isidentifier() and f'"{step}"' not in source
        return f".{step}" if is_name else format_key(public_key(step))

    steps = list(map(spelled, traversal.steps))
    is_keyed_module = traversal.root == "module" and "".join(steps[1:2]).startswith("[")
    shortest = min(len(steps), 2 if is_keyed_module or traversal.root in ("data", "ephemeral") else 1)
    return (traversal.root + "".join(steps[:end]) for end in range(len(steps), shortest - 1, -1))


def _dependencies(traversals: Iterable[Traversal]) -> list[str]:
    return [next(_prefixes(each)) for each in traversals]
