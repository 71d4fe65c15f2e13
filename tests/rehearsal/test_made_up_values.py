"""What an expression may ask of a made-up value, and which mistakes beside one still fail."""

from functools import partial

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.expression_parser import parse_expression
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.made_up import Improviser, improvising, made_up_text, open_map, open_value
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import SENSITIVE, ListValue, equal, is_known, marks_within, sensitive
from hclk8s.operations.rehearsal.files import MissingFiles
from hclk8s.plugins.schema import Member, Nesting, ObjectSchema
from hclk8s.providers.hosted.arguments import configured
from hclk8s.providers.mock.filling import Mock, filled
from hclk8s.providers.mock.plausible import Inventor

NAMES = {
    "text": made_up_text("text"),
    "secret": sensitive(made_up_text("secret")),
    "any": open_value("any"),
    "tags": open_map("tags"),
    "ids": ListValue([made_up_text(each) for each in range(3)], STRING),
}


@pytest.fixture
def rehearse(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    (tmp_path / "values.yaml").write_text("a: 1")

    def evaluated(text, *, is_rehearsal=True):
        files, lookalikes = MissingFiles(folder, evaluated.pretences), {}

        def named(holder, name, of):
            return Inventor(str(holder), "aws", {}, lookalikes).value(of, (name,))

        scope = Scope(NAMES, standard_functions(folder, applying=True, plan_time=""))
        with improvising(Improviser(named, files.content_of, files.supply, lookalikes) if is_rehearsal else None):
            return evaluate(parse_expression(Source("main.tf", text)), scope)

    evaluated.pretences = set()
    return evaluated


@pytest.mark.parametrize(
    "text",
    [
        'jsondecode(text)["db"].users[2].password',
        'yamldecode(base64decode(text)).clusters[0].cluster["certificate-authority-data"]',
        "csvdecode(text)[0].name",
        "any.db.dns.zone",
        "any.subnet_ids[7]",
        'join(",", any.allowed_cidr)',
        'join(",", any.subnet_ids)',
        "[for each in any.users : each.name]",
        "{ for name, each in any.users : name => each.age + 1 }",
        "merge(any.labels, { a = 1 }).other",
        'concat(any.hosts, ["a"])',
        "keys(any)[0]",
        "toset(any.teams)",
        "(true ? any.list : [])[4].name",
        "true ? [any.name] : any",
        'jsondecode("[${text}]")',
        "max(any.sizes...)",
        'tags["Name"]',
        'lookup(tags, "Name")',
        "{ dev = 1, prod = 2 }[text]",
        "lookup({ dev = 1 }, text)",
        "slice(ids, 0, 5)[4]",
        "slice(any.hosts, 0, 2)[1]",
        "one(ids)",
        'index(ids, "a")',
        'zipmap(["a", "b"], ids).b',
        '{ for each in ids : "same" => each }',
        'split("/", text)[3]',
        'regex("^vpc-(.*)$", text)[0]',
        "cidrsubnet(text, 8, 1)",
        'cidrhost("${text}/24", 1)',
        'cidrhost("10.${text}.0.0/16", 1)',
        'timeadd(text, "1h")',
        "tonumber(text) * 2",
        'format("%d", text)',
        "text ? 1 : 2",
        'file("../../keys/id_rsa.pub")',
        'file("server.pem")',
        "filebase64(text)",
        'yamldecode(templatefile("../settings.yaml", {})).a.b',
    ],
)
def test_a_made_up_value_serves_in_a_rehearsal_and_nowhere_else(rehearse, text):
    assert is_known(value := rehearse(text))
    assert equal(value, rehearse(text))
    with pytest.raises(DiagnosticError):
        rehearse(text, is_rehearsal=False)


@pytest.mark.parametrize(
    "text",
    [
        "text.name",
        '"a-${any}".name',
        "ids.name",
        'join(",", text)',
        "{ a = text }.b",
        "[text][1]",
        'lookup({ a = text }, "b")',
        'regex("(", text)',
        'format("%s %s", text)',
        "cidrsubnet(text, 8)",
        'cidrsubnet("10.0.0.0/33", 8, text)',
        'jsondecode("{ ${text}")',
        '{ for each in [1, 2] : "same" => each }',
        'tonumber("abc-${text}")',
        'cidrhost("junk ${text}", 1)',
        'file("missing.txt")',
        'file("../valuse.yaml")',
    ],
)
def test_a_mistake_beside_a_made_up_value_still_fails(rehearse, text):
    with pytest.raises(DiagnosticError):
        rehearse(text)


def test_what_is_taken_from_a_sensitive_value_is_sensitive(rehearse):
    assert marks_within(rehearse("jsondecode(base64decode(secret)).a[0]")) == {SENSITIVE}


def test_a_file_that_the_expression_can_do_without_gets_no_stand_in(rehearse):
    assert rehearse('[try(file("../a"), "none"), fileexists("../a") ? file("../a") : "none"]') == ["none", "none"]
    assert rehearse.pretences == set()


def block(**members):
    return Member(nested=ObjectSchema(members), nesting=Nesting.LIST, is_block=True)


CLUSTER = ObjectSchema(
    {
        "auth": block(certificate=Member(STRING, computed=True), inner=block(user=Member(STRING, optional=True))),
        "unused": block(),
        "project_id": Member(STRING, optional=True),
        "zone": Member(STRING, computed=True),
    }
)


def mocked(given, type_name="google_cluster", **settings):
    def is_used(path):
        return "unused" not in path

    inventor = Inventor("seed", type_name, {"region": "eu-west-1"}, {})
    mock = Mock(partial(inventor.attribute, is_used=is_used, is_managed=True), is_used=is_used, **settings)
    return filled(CLUSTER, configured(None, CLUSTER, Scope({}, {})), mock, given)


def test_a_block_that_the_cloud_fills_in_is_made_up_where_it_is_used_and_can_be_given():
    value = mocked({"auth": [{"certificate": "given"}]}, is_strict=True)
    assert value["auth"][0]["certificate"] == "given"
    assert value["auth"][0]["inner"][0]["user"].startswith("mock-")
    assert (value["unused"], value["project_id"]) == ([], None)


def test_a_data_source_fills_in_an_argument_that_it_was_not_given():
    assert mocked({}, fills_arguments=True)["project_id"].startswith("mock-")
    assert mocked({"project_id": "shop"}, fills_arguments=True, is_strict=True)["project_id"] == "shop"


@pytest.mark.parametrize(("type_name", "zone"), [("aws_subnet", "eu-west-1a"), ("google_disk", "eu-west-1-a")])
def test_a_zone_is_in_the_providers_region(type_name, zone):
    assert mocked({}, type_name)["zone"] == zone


@pytest.mark.parametrize(
    ("name", "start"),
    [("service_type", "ClusterIP"), ("pull_policy", "IfNotPresent"), ("path", "/"), ("docker_config", '{"auths"')],
)
def test_a_value_that_the_api_server_judges_suits_its_name(name, start):
    assert Inventor("var", "aws", {}, {}).value(STRING, (name,)).startswith(start)
