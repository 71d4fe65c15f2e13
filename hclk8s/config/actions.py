"""Reading `action` blocks, and the `action_trigger` blocks that say when they are invoked."""

from __future__ import annotations

from hclk8s.config.bodies import Content, content_of
from hclk8s.config.model import ActionReference, ActionTrigger, ProviderName, Resource
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import keyed_names, list_items, provider_key, provider_name, unquoted
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Attribute, Block, Body, Expression, Traversal

_EVENTS = ("before_create", "after_create", "before_update", "after_update")
_ON_FAILURE = ("halt", "continue")
#: What Terraform 1.16 accepts too.
_NOT_SUPPORTED = {"events": ("before_destroy", "after_destroy"), "on_failure": ("taint",)}


def read_action(block: Block, problems: Problems) -> Resource:
    """An action is repeated and given a provider as a resource is. Its body is that of its `config` block."""
    content = content_of(block, ("count", "for_each", "provider"), {"config": 0}, problems)
    if {"count", "for_each"} <= content.attributes.keys():
        detail = "Only one of them may say how many there are."
        raise error('Invalid combination of "count" and "for_each"', detail, content.attributes["count"].span)
    (action_type, name), config, chosen = block.labels, content.at_most_one("config"), content.expression("provider")
    return Resource(
        mode="action",
        type=action_type,
        name=name,
        body=config.body if config else Body({}, (), block.span, False),
        span=block.span,
        provider=provider_name(chosen) if chosen else ProviderName(action_type.partition("_")[0]),
        provider_key=provider_key(chosen),
        count=content.expression("count"),
        for_each=content.expression("for_each"),
    )


def read_action_triggers(lifecycle: Content, problems: Problems, *, is_managed: bool) -> tuple[ActionTrigger, ...]:
    triggers = []
    for block in lifecycle.all("action_trigger"):
        with problems:
            if not is_managed:
                raise error("Invalid action_trigger block", "Only a managed resource can trigger actions.", block.span)
            triggers.append(_trigger(content_of(block, ("events", "condition", "actions", "on_failure"), {}, problems)))
    return tuple(triggers)


def _trigger(content: Content) -> ActionTrigger:
    events: list[str] = []
    for item in _items(content.required("events")):
        if (event := _keyword("events", item, _EVENTS)) in events:
            raise error(f'Duplicate "{event}" event', "This block has that event already.", item.span)
        events.append(event)
    on_failure = content.expression("on_failure")
    return ActionTrigger(
        events=tuple(events),
        actions=tuple(map(_reference, _items(content.required("actions")))),
        condition=content.expression("condition"),
        continues_on_failure=on_failure is not None and _keyword("on_failure", on_failure, _ON_FAILURE) == "continue",
    )


def _items(attribute: Attribute) -> list[Expression]:
    if not (items := list_items(attribute)):
        raise error(f"No {attribute.name} specified", "An action_trigger block needs at least one.", attribute.span)
    return items


def _keyword(argument: str, expression: Expression, allowed: tuple[str, ...]) -> str:
    written = unquoted(expression)
    keyword = written.root if isinstance(written, Traversal) and not written.steps else ""
    if keyword in allowed:
        return keyword
    summary = f'"{keyword}" is not supported' if keyword in _NOT_SUPPORTED[argument] else f"Invalid {argument} value"
    raise error(summary, f"In {argument}, hclk8s takes {', '.join(allowed[:-1])} or {allowed[-1]}.", expression.span)


def _reference(expression: Expression) -> ActionReference:
    steps = keyed_names(expression)
    if len(steps) != 3 or steps[0] != ("action", None) or steps[1].key or not steps[2].name:
        detail = "Each item must be an action of this module, as action.TYPE.NAME, with a key if it has several."
        raise error("Invalid action reference", detail, expression.span)
    key = steps[2].key
    if key and any(each.root not in ("count", "each") for each in references(key)):
        raise error("Invalid action reference", 'Its key may refer only to "count" and "each".', expression.span)
    return ActionReference(steps[1].name, steps[2].name, key, expression.span)
