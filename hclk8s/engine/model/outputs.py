"""The root module's outputs, between an evaluation and state."""

from collections.abc import Mapping

from hclk8s.engine.graph.evaluation import Output
from hclk8s.engine.model.changes import Action, OutputChange
from hclk8s.hcl.plain import dump_value, load_value, spelt_alike
from hclk8s.hcl.values import Value, concealed, is_known, sensitive, unmark_deep
from hclk8s.state.document.outputs import stored_output
from hclk8s.state.model import StoredOutput


def shown_output(value: Value, output: Output | StoredOutput) -> Value:
    if output.sensitive:
        return sensitive(value)
    return concealed(value) if output.concealed else value


def output_values(stored: Mapping[str, StoredOutput]) -> dict[str, Value]:
    return {name: shown_output(load_value(each.value), each) for name, each in sorted(stored.items())}


def output_changes(
    stored: Mapping[str, StoredOutput], outputs: Mapping[str, Output], *, is_whole: bool
) -> list[OutputChange]:
    """A partial plan says nothing of the outputs that it did not reach."""
    before, changes = output_values(stored), []
    for name in sorted({*outputs, *(stored if is_whole else ())}):
        output, was = outputs.get(name), stored.get(name)
        value = unmark_deep(output.value)[0] if output else None
        if output is None or value is None:
            action = Action.DELETE if was else Action.NONE
        elif was is None:
            action = Action.CREATE
        else:
            action = Action.NONE if _is_stored(value, output.sensitive, was) else Action.UPDATE
        after = shown_output(value, output) if output and value is not None else None
        changes.append(OutputChange(name, action, before.get(name), after))
    return changes


def _is_stored(value: Value, is_sensitive: bool, stored: StoredOutput) -> bool:
    """By what it spells, since Terraform's state may type the same value as a list where we have a tuple."""
    if not is_known(value) or is_sensitive != stored.sensitive:
        return False
    return bool(dump_value(value) == stored.value) or spelt_alike(value, load_value(stored.value))


def stored_outputs(
    stored: Mapping[str, StoredOutput], outputs: Mapping[str, Output], planned: list[OutputChange]
) -> dict[str, StoredOutput]:
    """After an apply. An output that a failure kept from being worked out stays as it was."""
    gone = {each.name for each in planned if each.action is Action.DELETE}
    result = {name: each for name, each in stored.items() if name not in gone}
    for name, output in outputs.items():
        value = unmark_deep(output.value)[0]
        if value is None:
            result.pop(name, None)
        elif is_known(value):
            result[name] = stored_output(value, output.sensitive, stored.get(name))._replace(concealed=output.concealed)
    return result
