"""The identity that an `import` block gives, held against its type's."""

from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import did_you_mean, error
from hclk8s.hcl.values import Value
from hclk8s.plugins.schema import ObjectSchema


def fitted_identity(given: Value, schema: ObjectSchema | None, type_name: str) -> Value:
    """The identity with every attribute, each of its own type. A misspelt one could name another object."""
    if schema is None:
        raise error("This type has no identity", f'A {type_name} can be imported only by its "id".')
    for name in given:
        if name not in schema.members:
            detail = f'The identity of a {type_name} has no "{name}".{did_you_mean(name, schema.members)}'
            raise error("Invalid import identity", detail)
    for name, member in schema.members.items():
        if member.required and given.get(name) is None:
            raise error("Invalid import identity", f'The identity of a {type_name} needs "{name}".')
    try:
        return convert(given, schema.type)
    except ConversionError as failure:
        raise error("Invalid import identity", f"Unsuitable value: {failure}.") from None
