"""Reading each kind of top-level block into its value in the model."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from hclk8s.base.structs import replace
from hclk8s.config.actions import read_action_triggers
from hclk8s.config.addresses import Mode, target_from_steps
from hclk8s.config.bodies import Content, content_of, split
from hclk8s.config.import_keys import import_key
from hclk8s.config.model import (
    Check,
    Condition,
    ImportBlock,
    Lifecycle,
    ModuleCall,
    Moved,
    OutputBlock,
    Provider,
    ProviderName,
    Removed,
    RequiredProvider,
    Resource,
    Variable,
)
from hclk8s.config.problems import Problems
from hclk8s.config.provisioners import read_provisioners
from hclk8s.config.static_forms import (
    address,
    constant,
    keyed_names,
    list_items,
    map_items,
    provider_key,
    provider_name,
    traversals,
    unquoted,
    written_element,
)
from hclk8s.hcl.diagnostics import DiagnosticError, Span, error
from hclk8s.hcl.evaluator import evaluate_constant
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Attribute, Block, Body, Expression, Literal, Traversal
from hclk8s.hcl.type_constraints import parse_type
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING
from hclk8s.hcl.values import ValuePath

MODES: Mapping[str, Mode] = {"resource": "managed", "data": "data", "ephemeral": "ephemeral"}

# The blocks that the language itself nests in each top-level block, with their numbers of labels.
NESTED: Mapping[str, Mapping[str, int]] = {
    "resource": {"lifecycle": 0, "provisioner": 1, "connection": 0, "_": 0},
    "data": {"lifecycle": 0, "_": 0},
    "ephemeral": {"lifecycle": 0, "_": 0},
    "module": {"lifecycle": 0, "_": 0},
    "variable": {"validation": 0},
    "output": {"precondition": 0},
    "check": {"data": 2, "assert": 0},
    "removed": {"lifecycle": 0, "provisioner": 1, "connection": 0},
    "terraform": {"required_providers": 0, "backend": 1, "cloud": 0, "provider_meta": 1, "encryption": 0},
    "lifecycle": {"precondition": 0, "postcondition": 0, "action_trigger": 0},
    "action": {"config": 0},
}

_RESOURCE_ARGUMENTS = frozenset({"count", "for_each", "depends_on", "provider"})
_CALL_ARGUMENTS = frozenset({"count", "for_each", "depends_on", "providers", "source", "version"})
_MANAGED_LIFECYCLE = (
    *("prevent_destroy", "destroy", "create_before_destroy"),
    *("ignore_changes", "replace_triggered_by", "enabled"),
)
_VARIABLE_ARGUMENTS = ("type", "default", "description", "sensitive", "ephemeral", "nullable", "deprecated", "const")
_OUTPUT_ARGUMENTS = ("value", "type", "description", "sensitive", "ephemeral", "deprecated", "depends_on")
_RESERVED_VARIABLES = _CALL_ARGUMENTS | {"lifecycle", "locals", "provider", "_"}
_NO_LIFECYCLE = Lifecycle()
_NAME = re.compile(r"[^\W\d][\w-]*")


def check_labels(block: Block) -> None:
    for label in block.labels:
        if not _NAME.fullmatch(label):
            detail = (
                "A name starts with a letter or underscore, and holds only letters, digits, underscores and dashes."
            )
            raise error(f"Invalid {block.type} name", detail, block.span)


def warn_of_refusal(rule: str, span: Span, problems: Problems) -> None:
    """For what has one clear meaning here, but would stop a return to either of the other programs."""
    problems.warn("Terraform and OpenTofu refuse this", rule, span)


def _flag(content: Content, name: str, default: bool = False) -> bool:
    value = constant(content.attributes[name], BOOL) if name in content.attributes else None
    return default if value is None else bool(value)


def _text(content: Content, name: str) -> str:
    return (constant(content.attributes[name], STRING) or "") if name in content.attributes else ""


def _depends_on(content: Content) -> tuple[Traversal, ...]:
    return traversals(content.attributes["depends_on"]) if "depends_on" in content.attributes else ()


def read_conditions(content: Content, kind: str, problems: Problems) -> tuple[Condition, ...]:
    conditions = []
    for block in content.all(kind):
        with problems:
            parts = content_of(block, ("condition", "error_message"), {}, problems)
            condition, message = parts.required("condition"), parts.required("error_message")
            if not references(condition.expression):
                warn_of_refusal("A condition must refer to something.", condition.span, problems)
            conditions.append(Condition(kind, condition.expression, message.expression))
    return tuple(conditions)


def _check_repetition(content: Content, enabled: Expression | None, problems: Problems) -> None:
    given = [name for name in ("count", "for_each") if name in content.attributes]
    if enabled is not None:
        given.append("enabled")
    if len(given) > 1:
        summary = f'Invalid combination of "{given[0]}" and "{given[1]}"'
        problems.add(summary, "Only one of them may say how many there are.", content.attributes[given[0]].span)


def _with_escaped(content: Content, body: Body) -> Body:
    """A `_` block holds arguments whose names the language would take for its own."""
    escaped = content.at_most_one("_")
    if escaped is None:
        return body
    return replace(body, attributes=body.attributes | escaped.body.attributes, blocks=body.blocks + escaped.body.blocks)


def read_variable(block: Block, problems: Problems) -> Variable:
    name = block.labels[0]
    if name in _RESERVED_VARIABLES:
        raise error("Invalid variable name", f'"{name}" has a meaning of its own in a module block.', block.span)
    content = content_of(block, _VARIABLE_ARGUMENTS, NESTED["variable"], problems)
    written = content.expression("type")
    declared = ANY if written is None else parse_type(written, evaluate_constant)
    sensitive, ephemeral = _flag(content, "sensitive"), _flag(content, "ephemeral")
    nullable, default = _flag(content, "nullable", True), None
    if attribute := content.attributes.get("default"):
        try:
            default = constant(attribute, declared)
        except DiagnosticError:
            if not (sensitive or ephemeral):
                raise
            detail = f"The default must be a literal value that suits the type, {declared}."
            raise error("Invalid default value for variable", detail, block.span) from None
        if default is None and not nullable:
            raise error("Invalid default value for variable", "It cannot be null if nullable is false.", attribute.span)
    return Variable(
        name=name,
        span=block.span,
        type=declared,
        takes_expression=written is not None and declared not in (STRING, NUMBER, BOOL),
        required=attribute is None,
        default=default,
        description=_text(content, "description"),
        sensitive=sensitive,
        ephemeral=ephemeral,
        nullable=nullable,
        deprecated=_text(content, "deprecated"),
        validations=read_conditions(content, "validation", problems),
        const=_flag(content, "const") if "const" in content.attributes else None,
    )


def read_output(block: Block, problems: Problems) -> OutputBlock:
    content = content_of(block, _OUTPUT_ARGUMENTS, NESTED["output"], problems)
    written = content.expression("type")
    return OutputBlock(
        name=block.labels[0],
        span=block.span,
        value=content.required("value").expression,
        description=_text(content, "description"),
        sensitive=_flag(content, "sensitive"),
        ephemeral=_flag(content, "ephemeral"),
        deprecated=_text(content, "deprecated"),
        depends_on=_depends_on(content),
        preconditions=read_conditions(content, "precondition", problems),
        type=ANY if written is None else parse_type(written, evaluate_constant),
    )


def read_resource(block: Block, problems: Problems, check: str = "") -> Resource:
    mode, (resource_type, name) = MODES[block.type], block.labels
    content, body = split(block, _RESOURCE_ARGUMENTS, NESTED[block.type], problems)
    provider = ProviderName(resource_type.partition("_")[0])
    if not content.attributes and not content.blocks:
        return Resource(mode, resource_type, name, body, block.span, provider, check=check)
    lifecycle = _NO_LIFECYCLE
    if lifecycle_block := content.at_most_one("lifecycle"):
        lifecycle = _read_lifecycle(lifecycle_block, mode, problems)
    _check_repetition(content, lifecycle.enabled, problems)
    if chosen := content.expression("provider"):
        provider = provider_name(chosen)
    return Resource(
        mode=mode,
        type=resource_type,
        name=name,
        body=_with_escaped(content, body),
        span=block.span,
        provider=provider,
        provider_key=provider_key(chosen),
        count=content.expression("count"),
        for_each=content.expression("for_each"),
        depends_on=_depends_on(content),
        provisioners=read_provisioners(content, problems),
        lifecycle=lifecycle,
        check=check,
    )


def _read_lifecycle(block: Block, mode: Mode, problems: Problems) -> Lifecycle:
    content = content_of(
        block, _MANAGED_LIFECYCLE if mode == "managed" else ("enabled",), NESTED["lifecycle"], problems
    )
    ignored: tuple[ValuePath, ...] = ()
    ignore_all = False
    if attribute := content.attributes.get("ignore_changes"):
        keyword = unquoted(attribute.expression)
        ignore_all = isinstance(keyword, Traversal) and (keyword.root, keyword.steps) == ("all", ())
        if not ignore_all:
            ignored = tuple((each.root, *each.steps) for each in traversals(attribute))
    triggers = content.attributes.get("replace_triggered_by")
    protection = _protection(content)
    return Lifecycle(
        prevent_destroy=protection is not None or _flag(content, "prevent_destroy"),
        protection=protection,
        skip_destroy=_skips_destroy(content),
        create_before_destroy=_flag(content, "create_before_destroy"),
        ignore_changes=ignored,
        ignore_all=ignore_all,
        replace_triggered_by=tuple(list_items(triggers)) if triggers else (),
        enabled=content.expression("enabled"),
        preconditions=read_conditions(content, "precondition", problems),
        postconditions=read_conditions(content, "postcondition", problems),
        action_triggers=read_action_triggers(content, problems, is_managed=mode == "managed"),
        span=block.span,
    )


def _skips_destroy(content: Content) -> bool:
    attribute = content.attributes.get("destroy")
    value = constant(attribute, BOOL) if attribute else True
    if attribute and value is None:
        raise error('Invalid value for "destroy"', "It must be true or false.", attribute.span)
    return not value


def _protection(content: Content) -> Expression | None:
    """`prevent_destroy`, unless it is plainly true or false."""
    attribute = content.attributes.get("prevent_destroy")
    with suppress(DiagnosticError):
        if attribute is None or constant(attribute, BOOL) is not None:
            return None
    return content.expression("prevent_destroy")


def read_call(block: Block, problems: Problems) -> ModuleCall:
    content, body = split(block, _CALL_ARGUMENTS, NESTED["module"], problems)
    body = _with_escaped(content, body)
    for each in body.blocks:
        detail = f'A module takes only arguments. If "{each.type}" is one, write it with "=".'
        problems.add("Unsupported block type", detail, each.span)
    lifecycle = content.at_most_one("lifecycle")
    enabled = content_of(lifecycle, ("enabled",), {}, problems).expression("enabled") if lifecycle else None
    _check_repetition(content, enabled, problems)
    passed = list(map_items(content.attributes["providers"])) if "providers" in content.attributes else []
    providers: dict[ProviderName, ProviderName] = {}
    for inner, outer in passed:
        if (name := provider_name(inner)) in providers:
            problems.add("Duplicate provider address", f"A configuration is already passed as {name}.", inner.span)
        providers[name] = provider_name(outer)
    return ModuleCall(
        name=block.labels[0],
        span=block.span,
        source=content.required("source").expression,
        version=content.expression("version"),
        arguments=body.attributes,
        count=content.expression("count"),
        for_each=content.expression("for_each"),
        enabled=enabled,
        depends_on=_depends_on(content),
        providers=providers,
        provider_keys={provider_name(inner): key for inner, outer in passed if (key := provider_key(outer))},
    )


def read_provider(block: Block, problems: Problems) -> Provider:
    content, body = split(block, ("alias", "version", "for_each"), {"_": 0}, problems)
    alias = _text(content, "alias")
    if "alias" in content.attributes and not _NAME.fullmatch(alias):
        raise error("Invalid provider alias", "An alias must be a valid name.", content.attributes["alias"].span)
    if "for_each" in content.attributes and not alias:
        raise error("Alias required", "A provider block with for_each needs an alias.", block.span)
    name = ProviderName(block.labels[0], alias)
    return Provider(
        name, block.span, _with_escaped(content, body), content.expression("for_each"), _text(content, "version")
    )


def read_required_provider(attribute: Attribute) -> RequiredProvider:
    def text(name: str) -> str:
        written = written_element(attribute.expression, name)
        return (constant(Attribute(name, written, written.span), STRING) or "") if written else ""

    # The old form gives only a version constraint, as a string.
    version = str(attribute.expression.value) if isinstance(attribute.expression, Literal) else text("version")
    aliases = []
    if listed := written_element(attribute.expression, "configuration_aliases"):
        for item in list_items(Attribute("configuration_aliases", listed, listed.span)):
            name = provider_name(item)
            if name.name != attribute.name:
                raise error("Invalid configuration_aliases", f'Each must start with "{attribute.name}.".', item.span)
            aliases.append(name.alias)
    return RequiredProvider(
        (text("source") or attribute.name).lower(), version, tuple(filter(None, aliases)), attribute.span
    )


def read_check(block: Block, problems: Problems) -> Iterator[Check | Resource]:
    """The check, and its own data source if it has one."""
    content = content_of(block, (), NESTED["check"], problems)
    if not content.all("assert"):
        raise error("Zero assert blocks", "A check block needs at least one assert block.", block.span)
    yield Check(block.labels[0], block.span, read_conditions(content, "assert", problems))
    if data := content.at_most_one("data"):
        check_labels(data)
        resource = read_resource(data, problems, check=block.labels[0])
        if repetition := resource.count or resource.for_each:
            raise error("Invalid nested data block", "It cannot have count or for_each.", repetition.span)
        yield resource


def read_moved(block: Block, problems: Problems) -> Iterator[Moved]:
    """Nothing for a move between two texts of one Secret, as they give the same key."""
    content = content_of(block, ("from", "to"), {}, problems)
    source, destination = address(content.required("from")), address(content.required("to"))
    if source.mode != destination.mode:
        raise error("Invalid moved block", '"from" and "to" must both be resources, or both be modules.', block.span)
    is_respelt = content.required("from").expression.span.text != content.required("to").expression.span.text
    if not (source == destination and is_respelt and '["Secret' in str(source)):
        yield Moved(source, destination, block.span)


def read_removed(block: Block, problems: Problems) -> Removed:
    content = content_of(block, ("from",), NESTED["removed"], problems)
    source = content.required("from")
    target = address(source)
    if target.key is not None or any(step.key is not None for step in target.module):
        raise error("Instance keys not allowed", "A removed block names a whole resource or module.", source.span)
    if target.mode not in (None, "managed"):
        raise error("Invalid removed block", "Only a managed resource or a module can be removed.", source.span)
    lifecycle = content.at_most_one("lifecycle")
    destroy = lifecycle is not None and _flag(content_of(lifecycle, ("destroy",), {}, problems), "destroy")
    provisioners = read_provisioners(content, problems)
    for each in provisioners:
        if not each.on_destroy:
            problems.add("Invalid provisioner", "In a removed block, it needs when = destroy.", each.span)
    return Removed(target, destroy, block.span, provisioners)


def read_import(block: Block, problems: Problems) -> ImportBlock:
    content = content_of(block, ("to", "id", "identity", "for_each", "provider"), {}, problems)
    destination = content.required("to")
    steps = keyed_names(destination.expression)
    # Any key will do to find out whether the keys stand where an address has them.
    keyed = target_from_steps([(name, None if key is None else 0) for name, key in steps])
    resource = target_from_steps([(name, None) for name, _ in steps])
    if keyed is None or resource is None or resource.mode != "managed":
        raise error("Invalid import address", '"to" must be the address of a managed resource.', destination.span)
    provider = content.expression("provider")
    return ImportBlock(
        resource=resource,
        steps=tuple(steps),
        id=import_key(content),
        by_identity="identity" in content.attributes,
        for_each=content.expression("for_each"),
        provider=provider_name(provider) if provider else None,
        span=block.span,
    )
