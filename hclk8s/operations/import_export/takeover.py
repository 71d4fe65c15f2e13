"""Our state, made from Terraform's."""

from collections.abc import Iterable
from dataclasses import replace

from hclk8s.config.model import Configuration
from hclk8s.hcl.plain import dump_value
from hclk8s.mapping.catalog import Catalog
from hclk8s.operations.runs.native import native_provider
from hclk8s.providers.builtin.provider import builtin_record
from hclk8s.providers.builtin.types import BUILTIN_TYPES
from hclk8s.providers.kubernetes.stored.takeover import cluster_record
from hclk8s.state.model import State, StoredOutput, TerraformOrigin
from hclk8s.state.records import PluginRecord, Record, Status
from hclk8s.state.terraform.format import TerraformInstance, TerraformState
from hclk8s.state.document.values import terraform_value


def is_native(instance: TerraformInstance) -> bool:
    address = instance.address
    return address.mode == "managed" and native_provider(instance.provider_type, address.resource) is not None


def taken_over(terraform: TerraformState, configuration: Configuration, state: State) -> State:
    """A state that holds Terraform's native resources. It continues the given one, which must be empty."""
    records = records_of(filter(is_native, terraform.instances), configuration)
    outputs = {
        name: StoredOutput(dump_value(terraform_value({"value": each.value, "type": each.type})), each.sensitive)
        for name, each in terraform.outputs.items()
    }
    return replace(
        state, records={record.key: record for record in records}, outputs=outputs, terraform=origin_of(terraform)
    )


def origin_of(terraform: TerraformState) -> TerraformOrigin:
    left_nothing = all(is_native(each) for each in terraform.instances if each.address.mode == "managed")
    return TerraformOrigin(terraform.lineage, terraform.serial, left_nothing=left_nothing or None)


def records_of(instances: Iterable[TerraformInstance], configuration: Configuration) -> list[Record]:
    catalog, records = Catalog(), []
    for each in instances:
        if each.address.type in BUILTIN_TYPES:
            records.append(placed(builtin_record(each, configuration.block(each.address.resource)), each))
        else:
            record = cluster_record(each, catalog) if is_native(each) else _plugin_record(each)
            records.append(placed(record, each, provider_name(each, configuration)))
    return records


def _plugin_record(instance: TerraformInstance) -> PluginRecord:
    return PluginRecord(
        instance.address,
        attributes=instance.attributes,
        sensitive_paths=instance.sensitive_paths,
        **instance.for_plugin,
    )


def placed(record: Record, instance: TerraformInstance, provider: str = "") -> Record:
    """Return the record with the instance's place in the lifecycle."""
    status = Status.TAINTED if instance.tainted else Status.READY
    record = replace(record, provider=provider, dependencies=instance.dependencies, status=status)
    return record.as_deposed() if instance.deposed else record


def provider_name(instance: TerraformInstance, configuration: Configuration) -> str:
    """Terraform's state names a provider by its type, which a module may know by another name."""
    provider = instance.provider
    module = configuration.modules.get(provider.module)
    required = module.required_providers if module else {}
    names = [name for name, each in required.items() if each.type == provider.name]
    return str(provider._replace(name=names[0]) if len(names) == 1 else provider)
