"""What the Python that runs the tests may not show, but an early 3.11, such as Debian 12's, would."""

import re
from pathlib import Path

import hclk8s

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)[*+?]\+")


def test_no_group_has_a_possessive_quantifier():
    """Before 3.11.5 those match wrongly, which made valid strings unparsable. Write (?>(?:...)*) instead."""
    assert POSSESSIVE_GROUP.search("(?:a|bc)*+")
    sources = Path(hclk8s.__file__).parent.rglob("*.py")
    assert [source.name for source in sources if POSSESSIVE_GROUP.search(source.read_text())] == []
