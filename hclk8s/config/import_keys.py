"""What an `import` block finds its object by."""

from hclk8s.config.bodies import Content
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.syntax import Expression


def import_key(content: Content) -> Expression:
    """The block's `id` or its `identity`, of which it must have just one."""
    given = [content.attributes[name] for name in ("id", "identity") if name in content.attributes]
    if len(given) != 1:
        raise error("Invalid import block", 'It needs either "id" or "identity", and not both.', content.header.span)
    return given[0].expression
