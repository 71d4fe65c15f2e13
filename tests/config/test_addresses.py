import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from hclk8s.config.addresses import (
    InstanceAddress,
    ModuleStep,
    ProviderAddress,
    parse_instance_address,
    parse_provider_address,
    parse_target,
)
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.document.notes import record_from_json, record_to_json
from hclk8s.state.records import BuiltinRecord

keys = st.none() | st.integers(0, 10**6) | st.text() | st.text('$%{"\\].')


@seed(1)
@settings(deadline=None, database=None)
@given(keys, keys, st.sampled_from(["managed", "data"]))
def test_an_address_survives_printing_and_json(module_key, key, mode):
    address = InstanceAddress((ModuleStep("m", module_key),), mode, "a_b", "c-d", key)
    assert parse_instance_address(str(address)) == address
    stored = record_to_json(BuiltinRecord(address, instance_id="a"))
    assert record_from_json(stored).address == address
    assert str(address).isprintable()


@pytest.mark.parametrize("text", ["", "a", "a.b.", "a.b.c", "a[0].b", "a.b[x]", "a.b[-1]", "module.m", "data.a"])
def test_what_is_no_instance_address_is_refused(text):
    with pytest.raises(DiagnosticError, match="Invalid address"):
        parse_instance_address(text)


@pytest.mark.parametrize(
    ("target", "address", "contained"),
    [
        ("a.b", "a.b[1]", True),
        ("a.b[0]", "a.b[1]", False),
        ("a.b", "data.a.b", False),
        ("a.b", "module.m.a.b", False),
        ("module.m", 'module.m["k"].module.n.a.b', True),
        ("module.m[0]", "module.m[1].a.b", False),
        ("module.m.module.n", "module.m.a.b", False),
    ],
)
def test_a_target_contains(target, address, contained):
    assert parse_target(target).contains(parse_instance_address(address)) is contained


def test_instances_sort_by_number():
    ordered = ["a.b", "a.b[2]", "a.b[10]", 'a.b["1"]', "module.m.a.a"]
    backwards = ordered[::-1]
    assert sorted(backwards, key=lambda text: parse_instance_address(text).sort_key()) == ordered


def test_a_provider_address_survives_printing():
    for address in (ProviderAddress((), "kubernetes"), ProviderAddress(("a", "b"), "kubernetes", "eu")):
        assert parse_provider_address(str(address)) == address
