"""One instance's calls to its plugin, with the plugin's problems turned into ours. They run on a worker's thread."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from hclk8s.base.redaction import Redactor
from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.decode import locate
from hclk8s.config.model import Lifecycle, Resource
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, error
from hclk8s.hcl.syntax import Body
from hclk8s.hcl.trees import dotted
from hclk8s.hcl.typed_data import to_stored
from hclk8s.hcl.values import Value, ValuePath, every_marked_path, is_known
from hclk8s.plugins.client import Answer, Client, Problem
from hclk8s.plugins.identities import fitted_identity
from hclk8s.plugins.schema import ObjectSchema, TypeSchema
from hclk8s.providers.hosted.arguments import with_empty_blocks
from hclk8s.providers.hosted.marks import learn_secrets, marked, without_write_only
from hclk8s.providers.hosted.proposal import (
    forcing_paths,
    ignoring_changes,
    invalid_plan_paths,
    proposed,
    with_ignored_restored,
)
from hclk8s.state.document.sensitive_paths import stored_paths
from hclk8s.state.document.values import stored_attributes
from hclk8s.state.records import PluginRecord


def report(problems: Iterable[Problem], block: Body | None, subject: str, warnings: list[Diagnostic]) -> None:
    """Raise the errors among a plugin's problems, and add the others to `warnings`."""
    errors: list[Diagnostic] = []
    for is_error, summary, detail, path in problems:
        span = locate(block, path) if block and path else None
        severity = Severity.ERROR if is_error else Severity.WARNING
        diagnostic = Diagnostic(summary, detail, span, subject, severity)
        (errors if is_error else warnings).append(diagnostic)
    if errors:
        raise DiagnosticError(*errors)


class Calls(Struct):
    client: Client
    source: str
    address: InstanceAddress
    type: TypeSchema
    #: None for an instance whose block has gone.
    block: Resource | None
    warnings: list[Diagnostic]
    redactor: Redactor

    @property
    def schema(self) -> ObjectSchema:
        return self.type.object

    def checked(self, answer: Answer) -> Answer:
        learn_secrets(self.schema, answer.value, self.redactor)
        report(answer.problems, self.block.body if self.block else None, str(self.address), self.warnings)
        return answer

    def fault(self, what: str, paths: Iterable[ValuePath] = ()) -> DiagnosticError:
        places = ", ".join(map(dotted, paths))
        detail = f"{what}{places and ': '}{places}. That is a fault in the plugin, which its authors can mend."
        return error(f"The plugin {self.source} is inconsistent", detail)

    def validate(self, config: Value) -> None:
        self.checked(self.client.validate(self.address.mode, self.address.type, config))

    def recorded(self, record: PluginRecord, moved_from: InstanceAddress | None = None) -> Answer:
        """The record's object, in the plugin's current schema."""
        name, private = self.address.type, base64.b64decode(record.private)
        learn_secrets(ObjectSchema({}), stored_attributes(record), self.redactor)
        if moved_from and moved_from.type != name:
            if not self.client.schema.can_move:
                raise error(
                    "Cannot move between these types", f"{self.source} cannot make a {name} of a {moved_from.type}."
                )
            answer = self.checked(
                self.client.move(
                    name,
                    record.source,
                    moved_from.type,
                    record.schema_version,
                    record.attributes,
                    private,
                    record.resource_identity,
                    record.identity_version,
                )
            )
        elif record.schema_version > self.type.version:
            raise self._too_new("schema", record.schema_version, self.type.version)
        else:
            answer = self.checked(self.client.upgrade(name, record.schema_version, record.attributes))
            answer = answer._replace(private=private, identity=self._recorded_identity(record))
        if answer.value is None:
            raise self.fault("It turned a stored object into null")
        return self._settled(answer)

    def _recorded_identity(self, record: PluginRecord) -> Mapping[str, Any] | None:
        identity, version = record.resource_identity, record.identity_version
        if identity and version > self.type.identity_version:
            raise self._too_new("identity", version, self.type.identity_version)
        if not identity or self.type.identity is None:
            return None
        if version == self.type.identity_version:
            return identity
        return self.checked(self.client.upgrade_identity(self.address.type, version, identity)).identity

    def _too_new(self, what: str, stored: int, current: int) -> DiagnosticError:
        detail = f'It has {what} version {stored}, and {self.source} has {current}. Run "hclk8s init -upgrade".'
        return error("The state was written by a newer plugin", detail)

    def refreshed(self, prior: Answer) -> Answer | None:
        """None if the object has gone."""
        answer = self.checked(self.client.refresh(self.address.type, prior))
        return (
            None if answer.value is None else self._settled(answer._replace(identity=answer.identity or prior.identity))
        )

    def imported(self, import_id: str, identity: Value = None) -> Answer:
        if identity is not None:
            identity = fitted_identity(identity, self.type.identity, self.address.type)
        answer = self.checked(self.client.import_(self.address.type, import_id, identity))
        if answer.value is None or (found := self.refreshed(answer)) is None:
            key = "ID" if identity is None else "identity"
            raise error(f"Cannot import {self.address}", f"The plugin finds no object with the {key} {import_id!r}.")
        return found

    def planned(self, prior: Answer, config: Value) -> Answer:
        """The plugin's plan. With no prior object, it is for a new one, and nothing is ignored."""
        schema, lifecycle = self.schema, self.block.lifecycle if self.block and prior.value is not None else Lifecycle()
        config = ignoring_changes(schema, prior.value, config, lifecycle)
        answer = self.checked(self.client.plan(self.address.type, prior, proposed(schema, prior.value, config), config))
        if not isinstance(answer.value, dict):
            raise self.fault("It planned no object")
        value = without_write_only(schema, answer.value)
        if answer.is_legacy:
            # The old SDK may plan a default for what is ignored.
            value = with_ignored_restored(prior.value, value, lifecycle)
        elif invalid := list(invalid_plan_paths(schema, prior.value, config, value)):
            raise self.fault("Its plan departs from the configuration", invalid)
        paths = () if prior.value is None else forcing_paths(schema, prior.value, value, answer.replace_paths)
        return answer._replace(value=value, replace_paths=paths)

    def record(self, base: PluginRecord, answer: Answer, sensitive_paths: Iterable[ValuePath]) -> PluginRecord:
        """`base`, with the object in place of what it held."""
        attributes = to_stored(without_write_only(self.schema, answer.value), self.schema.type)
        paths = every_marked_path(marked(self.schema, answer.value, sensitive_paths))
        return replace(
            base,
            source=self.source,
            schema_version=self.type.version,
            attributes=attributes,
            sensitive_attributes=stored_paths(paths, attributes, self.schema.type),
            private=base64.b64encode(answer.private).decode(),
            resource_identity=answer.identity or {},
            identity_version=self.type.identity_version if answer.identity else 0,
        )

    def _settled(self, answer: Answer) -> Answer:
        if not is_known(answer.value):
            raise self.fault("It gave an existing object an unknown value")
        return answer._replace(value=with_empty_blocks(self.schema, without_write_only(self.schema, answer.value)))
