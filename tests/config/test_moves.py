import pytest

from hclk8s.config.addresses import parse_instance_address
from hclk8s.config.moves import is_forgotten, resolve_moves
from tests.config.folders import load

DECLARED = """
resource "t" "one" {}
resource "t" "counted" { count = 2 }
resource "t" "keyed" { for_each = {} }
module "m" { source = "./m" }
module "many" {
  source = "./m"
  count  = 2
}
-- m/main.tf --
resource "t" "new" {}
moved {
  from = t.old
  to   = t.new
}
removed { from = t.gone }
"""


def resolved(folder, blocks, addresses, warn=None):
    text = "".join("moved {{\n from = {}\n to = {}\n}}\n".format(*each.split(">")) for each in blocks.split())
    moves = resolve_moves(load(folder, text + DECLARED), map(parse_instance_address, addresses), warn)
    return {str(old): str(new) for old, new in moves.items()}


@pytest.mark.parametrize(
    ("blocks", "old", "new"),
    [
        ("", "t.one[0]", "t.one"),
        ("", "t.counted", "t.counted[0]"),
        ("", "t.keyed", None),
        ("", "t.one[1]", None),
        ("", "module.many.t.new", "module.many[0].t.new"),
        ("", "module.many[1].t.old", "module.many[1].t.new"),
        ("t.b>t.keyed t.a>t.b", 't.a["k"]', 't.keyed["k"]'),
        ("other.a>t.one", "other.a", "t.one"),
        ("t.counted>t.counted[1]", "t.counted", "t.counted[1]"),
        ('t.keyed[0]>t.keyed["k"]', "t.keyed[0]", 't.keyed["k"]'),
        ('t.keyed[0]>t.keyed["k"]', "t.keyed[1]", None),
        ("t.a>module.m.t.old", "t.a", "module.m.t.new"),
        ("module.x>module.many", "module.x[1].t.old", "module.many[1].t.new"),
        ('module.x["k"]>module.m', 'module.x["k"].t.new', "module.m.t.new"),
        ('module.x["k"].t.a>t.one', 'module.x["k"].t.a', "t.one"),
        ('module.x.t.a["k"]>t.one module.x>module.m', 'module.x.t.a["k"]', "t.one"),
    ],
)
def test_an_instance_moves(tmp_path, blocks, old, new):
    assert resolved(tmp_path, blocks, [old]) == ({old: new} if new else {})


def test_nothing_moves_onto_another_instance(tmp_path):
    warnings = []
    assert resolved(tmp_path, "t.a>t.one", ["t.a", "t.one", "t.counted", "t.counted[0]"], warnings.append) == {}
    assert [each.detail.split()[0] for each in warnings] == ["t.a"]


@pytest.mark.parametrize(
    ("address", "forgotten"),
    [
        ("t.kept[3]", True),
        ("module.x[0].t.a", True),
        ("module.x.t.b", False),
        ("module.m.t.gone", True),
        ("t.gone", False),
    ],
)
def test_removed_blocks_forget_unless_told_to_destroy(tmp_path, address, forgotten):
    blocks = """
removed {
  from = t.kept
  lifecycle { destroy = false }
}
removed { from = module.x }
removed {
  from = module.x.t.b
  lifecycle { destroy = true }
}"""
    assert is_forgotten(load(tmp_path, blocks + DECLARED), parse_instance_address(address)) is forgotten
