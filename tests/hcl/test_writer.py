import pytest

from hclk8s.hcl.values import UNKNOWN, sensitive
from hclk8s.hcl.writer import Comment, NewAttribute, NewBlock, Raw, write_blocks, write_value


def test_a_file_is_laid_out_as_people_write_one():
    data = {"a.conf": "x ${y}\n\n  z\n", "port": 80, "for": [1.5, None], "rows": [{"on": True}]}
    metadata = NewBlock("metadata", (), [NewAttribute("name", "web"), NewAttribute("namespace", Raw("var.team"))])
    items = [metadata, NewAttribute("data", data), NewBlock("timeouts")]
    assert write_blocks([Comment("Two\nlines"), NewBlock("resource", ["map", 'a"b'], items)]).splitlines() == [
        "# Two",
        "# lines",
        'resource "map" "a\\"b" {',
        "  metadata {",
        '    name      = "web"',
        "    namespace = var.team",
        "  }",
        "",
        "  data = {",
        '    "a.conf" = <<-EOT',
        "      x $${y}",
        "",
        "        z",
        "    EOT",
        "    port     = 80",
        '    "for"    = [1.5, null]',
        "    rows = [",
        "      {",
        "        on = true",
        "      },",
        "    ]",
        "  }",
        "",
        "  timeouts {}",
        "}",
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("a\nb", r'"a\nb"'),
        ("a\r\nb\r\n", r'"a\r\nb\r\n"'),
        ("\x1b[2J\u202e", r'"\u001b[2J\u202e"'),
        (" a\n b\n", "<<EOT\n a\n b\nEOT"),
        ("a\nEOT\n", "<<-EOT_\n  a\n  EOT\nEOT_"),
        ([sensitive("hunter2"), UNKNOWN], "[(sensitive value), (known after apply)]"),
    ],
)
def test_value(value, text):
    assert write_value(value) == text


def test_later_lines_are_indented_for_the_place_of_the_value():
    assert write_value({"a": 1}, indent=2) == "{\n      a = 1\n    }"
