"""Our state, made from Terraform's."""

from dataclasses import replace

from hclk8s.config.model import Configuration
from hclk8s.hcl.plain import dump_value
from hclk8s.mapping.catalog import Catalog
from hclk8s.operations.runs.routing import native_provider
from hclk8s.providers.builtin.provider import builtin_record
from hclk8s.providers.builtin.types import BUILTIN_TYPES
from hclk8s.providers.kubernetes.stored.takeover import cluster_record
from hclk8s.state.model import State, StoredOutput, TerraformOrigin
from hclk8s.state.records import Record, Status
from hclk8s.state.terraform.format import TerraformInstance, TerraformState
from hclk8s.state.terraform.values import terraform_value


def is_native(instance: TerraformInstance) -> bool:
    address = instance.address
    return address.mode == "managed" and native_provider(instance.provider_type, address.resource) is not None


def taken_over(terraform: TerraformState, configuration: Configuration, state: State) -> State:
    """A state that holds Terraform's native resources. It continues the given one, which must be empty."""
    catalog = Catalog()
    records = [
        placed(builtin_record(each), each)
        if each.address.type in BUILTIN_TYPES
        else placed(cluster_record(each, catalog), each, provider_name(each, configuration))
        for each in filter(is_native, terraform.instances)
    ]
    outputs = {
        name: StoredOutput(dump_value(terraform_value({"value": each.value, "type": each.type})), each.sensitive)
        for name, each in terraform.outputs.items()
    }
    origin = TerraformOrigin(terraform.lineage, terraform.serial)
    return replace(state, records={record.key: record for record in records}, outputs=outputs, terraform=origin)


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
