"""What a state holds, for printing. Terraform stores another state's sensitive outputs unmarked, so they are found."""

from contextlib import suppress
from functools import cached_property

from hclk8s.base.redaction import Redactor
from hclk8s.engine.model.outputs import output_values
from hclk8s.engine.model.redacting import concealed_where
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import Marked, Value, concealed, marks_within, unmark_deep
from hclk8s.operations.project import Project
from hclk8s.operations.states.contents import stored_value
from hclk8s.providers.builtin.remote_state import outputs_named_by
from hclk8s.state.document.values import stored_attributes
from hclk8s.state.records import Record


class ShownState:
    def __init__(self, project: Project) -> None:
        self._project, self.state = project, project.store.peek()

    def value(self, record: Record, *, complete: bool = False) -> dict[str, Value]:
        value = stored_value(record, complete=complete)
        return {name: self._concealed(each) for name, each in value.items()}

    def outputs(self) -> dict[str, Value]:
        outputs = output_values(self.state.outputs)
        return {
            name: concealed(each) if marks_within(self._concealed(each)) else each for name, each in outputs.items()
        }

    def _concealed(self, value: Value) -> Value:
        return concealed_where(value, self._secrets.mentions) if self.state.remote_readings else value

    @cached_property
    def _secrets(self) -> Redactor:
        """Only the other state says which outputs are sensitive. If it cannot be read, all may be."""
        secrets = Redactor()
        for reading in self.state.remote_readings:
            stored, public = unmark_deep(stored_attributes(reading))[0], set[str]()
            with suppress(DiagnosticError):
                now = outputs_named_by(reading.address, stored, self._project.remote_outputs)
                public = {name for name, each in now.items() if type(each) is not Marked}
            secrets.learn(
                texts_in([each for name, each in (stored.get("outputs") or {}).items() if name not in public])
            )
        return secrets
