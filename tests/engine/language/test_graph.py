import pytest

from hclk8s.config.addresses import ProviderAddress, parse_instance_address, parse_target
from hclk8s.engine.graph.graph import build_graph
from hclk8s.engine.graph.nodes import Support
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.operations.runs.native import offline_support
from tests.config.folders import load


def by_name(graph):
    return {str(node): node for node in graph.nodes}


def test_providers_are_passed_and_inherited(tmp_path):
    text = """\
        provider "kubernetes" { alias = "eu" }
        module "inherits" { source = "./inner" }
        module "given" {
          source    = "./outer"
          providers = { kubernetes = kubernetes.eu, kubernetes.other = kubernetes }
        }
        module "own" { source = "./own" }
        -- outer/main.tf --
        terraform {
          required_providers {
            kubernetes = { source = "hashicorp/kubernetes", configuration_aliases = [kubernetes.other] }
          }
        }
        resource "kubernetes_x" "a" { provider = kubernetes.other }
        module "inner" { source = "../inner" }
        -- own/main.tf --
        provider "kubernetes" { config_context = "own" }
        module "inner" { source = "../inner" }
        -- inner/main.tf --
        terraform {
          required_providers {
            k8s = { source = "hashicorp/kubernetes" }
          }
        }
        resource "kubernetes_x" "a" { provider = k8s }
        """
    graph = build_graph(load(tmp_path, text), offline_support)
    assert {str(node): str(node.provider) for node in graph.resources.values()} == {
        "module.inherits.kubernetes_x.a": "kubernetes",
        "module.given.kubernetes_x.a": "kubernetes",
        "module.given.module.inner.kubernetes_x.a": "kubernetes.eu",
        "module.own.module.inner.kubernetes_x.a": "module.own.kubernetes",
    }
    assert {node.provider_type for node in graph.resources.values()} == {"kubernetes"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('resource "kubernetes_x" "a" { provider = kubernetes.eu }', "no provider block for kubernetes.eu"),
        ('provider "kubernetes" { for_each = {} }', "needs an alias"),
        (
            'module "m" {\n source = "./m"\n count = 1\n}\n-- m/a.tf --\nprovider "kubernetes" { host = "" }',
            "incompatible",
        ),
        ('data "a" "b" {}\noutput "o" { value = a.b.id }', 'Did you mean "data.a.b"'),
        ('variable "name" {}\noutput "o" { value = name }', 'Did you mean "var.name"'),
        ('output "o" { value = var }', "cannot be used as a whole"),
        ('output "o" { value = self.id }', "only in a postcondition"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(DiagnosticError, match=message):
        build_graph(load(tmp_path, text), offline_support)


CLOUD = """\
    data "aws_cluster" "c" {}
    data "aws_policy" "p" { depends_on = [kubernetes_x.first] }
    locals {
      host   = data.aws_cluster.c.endpoint
      token  = file("missing")
      policy = data.aws_policy.p.json
      unused = 1
    }
    provider "kubernetes" {
      host  = local.host
      token = local.token
    }
    resource "kubernetes_x" "first" {}
    resource "aws_role" "r" { policy = local.policy }
    resource "kubernetes_x" "last" { role = aws_role.r.arn }
    """


def test_with_no_plugins_what_only_they_need_is_left_out_and_order_is_kept(tmp_path):
    graph = build_graph(load(tmp_path, CLOUD), offline_support)
    nodes = by_name(graph)
    assert {"data.aws_cluster.c", "local.token", "local.unused"} <= nodes.keys()
    assert not {"data.aws_policy.p", "local.policy"} & nodes.keys()
    assert "kubernetes_x.first" in map(str, graph.resource_dependencies(nodes["kubernetes_x.last"]))


def test_what_only_feeds_a_replaced_provider_is_left_out(tmp_path):
    nodes = by_name(build_graph(load(tmp_path, CLOUD), offline_support, lambda *_: True))
    assert not {"data.aws_cluster.c", "local.host", "local.token"} & nodes.keys()
    assert nodes["provider.kubernetes"].replaced


def hosted(provider_type, address):
    return Support.NATIVE if provider_type == "kubernetes" else Support.HOSTED


def test_a_provider_that_nothing_uses_is_kept_only_for_state(tmp_path):
    configuration = load(tmp_path, 'data "aws_c" "c" {}\nprovider "kubernetes" { host = data.aws_c.c.host }\n')
    assert by_name(build_graph(configuration, hosted, None, ())).keys() == {"provider.aws", "data.aws_c.c"}
    assert "provider.kubernetes" in by_name(
        build_graph(configuration, hosted, None, [ProviderAddress((), "kubernetes")])
    )


CONNECTED = """\
    data "vault_login" "l" {}
    provider "aws" { token = data.vault_login.l.token }
    data "aws_cluster" "c" {}
    ephemeral "aws_token" "t" {}
    locals { host = data.aws_cluster.c.endpoint }
    locals { unused = data.aws_cluster.c.name }
    data "local_file" "registry" {}
    data "local_file" "unreferenced" {}
    provider "helm" {
      %s
      registries = data.local_file.registry.content
    }
    resource "helm_release" "r" {}
    """


@pytest.mark.parametrize(
    "connection",
    [
        "kubernetes = { host = local.host, token = ephemeral.aws_token.t.token }",
        'kubernetes { host = "${local.host}${ephemeral.aws_token.t.token}" }',
    ],
)
def test_everything_is_read_but_what_only_a_replaced_connection_needs(tmp_path, connection):
    def read(text, replaced):
        graph = build_graph(load(tmp_path, text), hosted, lambda name, _: name == "helm" and replaced, ())
        return {each.name for each in graph.resources if each.mode != "managed"}

    text = CONNECTED % connection
    assert read(text, False) == {"l", "c", "t", "registry", "unreferenced"}
    assert read(text, ("kubernetes",)) == {"registry", "unreferenced"}
    text += 'data "local_file" "user" { filename = local.host }\n'
    assert read(text, ("kubernetes",)) == {"l", "c", "registry", "unreferenced", "user"}


def test_used_attributes(tmp_path):
    text = """\
        resource "null_x" "one" {}
        resource "null_x" "keyed" { for_each = {} }
        resource "null_x" "whole" { count = 1 }
        resource "null_x" "ordered" {}
        output "o" {
          value      = [null_x.one.id, null_x.one.metadata[0].name, null_x.keyed.k.data, null_x.whole[0]]
          depends_on = [null_x.ordered]
        }
        """
    used = {
        node.address.name: node.used_attributes
        for node in build_graph(load(tmp_path, text), offline_support).resources.values()
    }
    assert used == {"one": {"id", "metadata"}, "keyed": {"data"}, "whole": None, "ordered": set()}


def test_users_of_a_variable_wait_for_a_validation_that_does_not_need_them(tmp_path):
    text = """\
        variable "v" {
          validation {
            condition     = local.size > 0
            error_message = "Empty."
          }
        }
        locals { size = length(var.v) }
        resource "null_x" "a" { v = var.v }
        """
    nodes = by_name(build_graph(load(tmp_path, text), offline_support))
    assert nodes["var.v (validation)"] in nodes["null_x.a"].dependencies


CHAIN = """\
    resource "null_x" "a" {}
    module "m" {
      source     = "./m"
      count      = 2
      depends_on = [null_x.a]
    }
    resource "null_x" "z" { depends_on = [module.m] }
    resource "null_x" "apart" { count = 2 }
    -- m/main.tf --
    resource "null_x" "b" {}
    resource "null_x" "c" { v = null_x.b.id }
    """
INSTANCES = {
    "a": "null_x.a",
    "b0": "module.m[0].null_x.b",
    "c0": "module.m[0].null_x.c",
    "c1": "module.m[1].null_x.c",
    "z": "null_x.z",
    "apart0": "null_x.apart[0]",
    "apart1": "null_x.apart[1]",
    "orphan": "null_x.orphan",
}


@pytest.mark.parametrize(
    ("targets", "excludes", "included"),
    [
        ("null_x.z", "", "a b0 c0 c1 z"),
        ("module.m[0]", "", "a b0 c0"),
        ("null_x.apart[1] null_x.orphan", "", "apart1 orphan"),
        ("", "null_x.a", "apart0 apart1 orphan"),
        ("", "module.m[0]", "a c1 apart0 apart1 orphan"),
        ("", "module.m null_x.apart[0] null_x.orphan", "a apart1"),
    ],
)
def test_targets_and_excludes(tmp_path, targets, excludes, included):
    chosen = ([parse_target(each) for each in text.split()] for text in (targets, excludes))
    graph = build_graph(load(tmp_path, CHAIN), offline_support).select(*chosen)
    assert [
        name for name, text in INSTANCES.items() if graph.includes(parse_instance_address(text))
    ] == included.split()
    assert all(set(node.dependencies) <= set(graph.nodes[:index]) for index, node in enumerate(graph.nodes))
