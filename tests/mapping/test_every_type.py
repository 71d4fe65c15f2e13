"""What must hold for all types: the provider's paths are accepted, and blocks survive the trip to an object."""

import random
from collections import defaultdict
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hclk8s.hcl.conversion import convert
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.trees import leaves, with_value
from hclk8s.hcl.types import CollectionType, MapType
from hclk8s.hcl.values import UNKNOWN, is_known, sensitive
from hclk8s.mapping import provider_rules, spellings
from hclk8s.mapping.blocks import Nesting
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.names import type_name_of
from hclk8s.mapping.objects import dig
from hclk8s.mapping.validation import check_object

HERE = Path(__file__).parent
CATALOG = Catalog()
for definition in yaml.safe_load_all((HERE / "crds.yaml").read_text()):
    CATALOG.add_definition(definition)

LINES = [line.split() for line in (HERE / "provider_paths.txt").read_text().splitlines() if not line.startswith("#")]
PROVIDER_BLOCKS = {line[1]: line[2:] for line in LINES if line[0] == "block"}
PROVIDER_TYPES = [line for line in LINES if line[0] != "block"]
FINDERS = {"resource": CATALOG.resource_type, "data": CATALOG.data_source, "ephemeral": CATALOG.ephemeral_resource}

EVERY_TYPE = sorted(
    {(name, "") for mode, name, _ in PROVIDER_TYPES if mode == "resource"}
    | {
        (type_name_of(kind), kind.api_version)
        for kind in CATALOG.kinds()
        if not CATALOG.type_for(kind.api_version, kind.name, provider_only=True)
    }
)


def provider_fields(block, number):
    """Each of the provider's paths beneath a block, as our enclosing block, our field and whether it is settable."""
    for member in PROVIDER_BLOCKS[number]:
        name, _, nested = member.partition(">")
        field = block.fields[name.rstrip("^")]
        yield block, field, not name.endswith("^")
        if nested:
            yield from provider_fields(field.block, nested)


@pytest.mark.parametrize(
    ("mode", "name", "number"), PROVIDER_TYPES, ids=[" ".join(each[:2]) for each in PROVIDER_TYPES]
)
def test_every_path_of_the_provider_is_accepted(mode, name, number):
    for block, field, settable in provider_fields(FINDERS[mode](name).root, number):
        if settable and field.name not in block.schema.blocks:
            attribute = block.schema.attributes[field.name]
            assert attribute.required or attribute.optional, field.name


def resource_fields():
    for mode, name, number in PROVIDER_TYPES:
        if mode == "resource":
            yield from ((name, *each) for each in provider_fields(CATALOG.resource_type(name).root, number))


def test_only_the_known_few_nested_arguments_have_no_field():
    unsent = {
        f"{block.role}.{field.name}"
        for _, block, field, _ in resource_fields()
        if field.path is None and block.role and not block.is_root
    }
    assert unsent == {
        "AzureFileVolumeSource.secret_namespace",
        "ClusterMeta.namespace",
        "HorizontalPodAutoscalerSpec.target_cpu_utilization_percentage",
        "LocalObjectReference.namespace",
        "Volume.local",
    }


def test_every_rule_names_an_argument():
    kinds = defaultdict(set)
    for name, block, field, _ in resource_fields():
        kinds[f"{block.role}.{field.name}"].add(CATALOG.resource_type(name).kind_name)
    rows = {*kinds, *(row.partition(".")[2] for row in kinds), *(f"{k} {row}" for row in kinds for k in kinds[row])}
    for table in ("DEFAULTS", "ONLY_WHEN", "ZERO_IS_SENT", "COMPUTED_BLOCKS", "SPREAD", "HASHED_WITH_SEMICOLON"):
        assert set(getattr(provider_rules, table)) - rows == set(), table


def sample_value(field, rng):
    number = rng.randrange(2, 9000)
    element = field.shape.items if isinstance(field.type, CollectionType) else field.shape
    choices = {
        spellings.TEXT: element.schema.get("enum") or [f"text-{number}", f"é ${{{number}}}"],
        spellings.ENCODED_TEXT: [f"line\n{number}"],
        spellings.FLAG: [True, False],
        spellings.WHOLE_NUMBER: [number],
        spellings.ANY_NUMBER: [number],
        spellings.DIGITS: ["0", str(number)],
        spellings.MODE: ["0400", "0755"],
        spellings.INT_OR_STRING: [str(number), "25%"],
        spellings.SERVICE_PORT: [str(number), "http"],
        spellings.QUANTITY: [f"{number}m", "1Gi"],
        spellings.BASE64: ["AP8="],
    }
    return rng.choice(choices[field.spelling])


def sample_attribute(field, rng):
    if field.spelling is spellings.FREE:
        return {"map": {}, "array": []}.get(field.shape.type, {"keptAs_written": [1, "a"]})
    if isinstance(field.type, MapType):
        return convert({f"{field.name}/someKey{n}": sample_value(field, rng) for n in range(2)}, field.type)
    if isinstance(field.type, CollectionType):
        return convert(list({sample_value(field, rng): None for _ in range(3)}), field.type)
    return sample_value(field, rng)


def sample_block(block, rng, depth=0):
    arguments = {}
    for name, field in block.fields.items():
        wanted = field.required or name == "name" or field.identifying or name == "metadata"
        if not field.sent or field.alias or name == "generate_name" or not (wanted or rng.random() < 0.9**depth * 0.6):
            continue
        if field.block is None:
            arguments[name] = sample_attribute(field, rng)
        elif wanted or depth < (4 if "not" in block.fields else 12):  # A CRD's schema nests without end.
            item = sample_block(field.block, rng, depth + 1)
            arguments[name] = item if field.nesting is Nesting.OBJECT else [item]
    if "max_replicas" in arguments:
        arguments["max_replicas"] += 9000
    return arguments


@pytest.mark.parametrize(("name", "api_version"), EVERY_TYPE)
@settings(max_examples=4, derandomize=True, deadline=None, database=None)
@given(seed=st.integers())
def test_a_block_survives_the_trip_to_an_object_and_back(name, api_version, seed):
    resource_type = CATALOG.resource_type(name, api_version or None)
    arguments = sample_block(resource_type.root, random.Random(seed))
    api_object = resource_type.encode(arguments).object

    shape = CATALOG.shape(api_object["apiVersion"], api_object["kind"])
    assert check_object(api_object, shape) == []

    again, unsayable = resource_type.arguments_for(api_object, provider_only=False)
    assert unsayable == []
    assert resource_type.encode(again).object == api_object

    shown = to_plain(resource_type.display(api_object))
    for path, _ in leaves(api_object):
        if path[0] not in ("apiVersion", "kind"):
            place = resource_type.argument_path(path, api_object)
            assert dig(shown, *place) is not None, path
            assert any(path[: len(each)] == each for each in resource_type.api_paths(place, api_object)), path

    assert is_known(resource_type.attributes(arguments, api_object))
    assert is_known(resource_type.attributes({}, api_object))
    assert not is_known(resource_type.attributes(arguments, None)["metadata"])
    assert resource_type.attributes(arguments, api_object, changing=True).keys() == resource_type.root.fields.keys()


@pytest.mark.parametrize(("name", "api_version"), EVERY_TYPE)
@settings(max_examples=4, derandomize=True, deadline=None, database=None)
@given(seed=st.integers())
def test_any_argument_may_be_sensitive_or_unknown(name, api_version, seed):
    rng = random.Random(seed)
    resource_type = CATALOG.resource_type(name, api_version or None)
    arguments = sample_block(resource_type.root, rng)
    api_object = resource_type.encode(arguments).object
    leaf, value = rng.choice(list(leaves(arguments)))

    # Beneath an attribute, a mark or an unknown may sit at any depth. Among blocks, only on all of one type.
    place = rng.choice([leaf[: depth + 1] for depth, step in enumerate(leaf) if isinstance(step, str)])
    hidden = with_value(arguments, place, sensitive(dig(arguments, *place)))
    desired = resource_type.encode(hidden)
    assert desired.object == api_object
    for path, sent in leaves(api_object):
        if isinstance(value, str) and value.startswith("text-") and sent == value and path[-1] != "namespace":
            assert any(path[: len(each)] == each for each in desired.sensitive), place
    assert is_known(resource_type.attributes(hidden, api_object))

    open_ended = with_value(arguments, place, UNKNOWN)
    partial = resource_type.encode(open_ended).object
    assert check_object(partial, CATALOG.shape(partial["apiVersion"], partial["kind"])) == []
    assert resource_type.display(partial).keys() >= {"metadata"}
    assert not is_known(resource_type.attributes(open_ended, None))
    assert resource_type.align_sets(partial, api_object).keys() == partial.keys()
