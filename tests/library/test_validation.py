"""A mistake in a module's inputs is refused with advice. One run reports them all."""

import re

import pytest

POD = 'image = "web:1"'
VALID = {
    "deployment": POD,
    "stateful-set": POD,
    "daemon-set": POD,
    "job": POD,
    "cron-job": POD,
    "autoscaler": 'target = { kind = "Deployment", name = "web" }',
    "network-policy": "selector = {}",
    "persistent-volume": 'size = "1Gi"',
}
READ = 'rules = [{ access = "read", resources = ["pods"] }]'

# Module, arguments apart by semicolons, and part of the message.
MISTAKES = [
    ("deployment", 'namespace = "Shop"', "Use a namespace of at most 63"),
    ("deployment", "port = 70000", "Set port to a whole number from 1 to 65535"),
    ("deployment", "replicas = 1.5", "Set replicas to a whole number, 0 or more"),
    ("deployment", "replicas = 2; autoscaling = { max = 3 }", "Remove replicas"),
    ("deployment", "autoscaling = { min = 4, max = 3 }", "autoscaling.max to at least that"),
    ("deployment", "autoscaling = { max = 3, cpu = 0.7 }", "as whole percentages"),
    ("deployment", 'ingress = { host = "web.example.test" }', "An Ingress needs a Service"),
    ("deployment", 'port = 80; ingress = { host = "https://web" }', "with no scheme or port"),
    ("deployment", 'port = 80; ingress = { path = "api" }', "Start the path with a slash"),
    ("deployment", 'port = 80; service = { type = "Public" }', "Set service.type to ClusterIP"),
    ("deployment", "port = 80; service = { node_port = 30080 }", "or remove service.node_port"),
    ("deployment", 'service = { type = "LoadBalancer" }', "The Service has no port to expose"),
    ("deployment", 'strategy = { max_surge = 0, max_unavailable = "0%" }', "no pod could ever be replaced"),
    ("deployment", 'restart_policy = "Never"', "Set restart_policy to Always"),
    ("deployment", 'pod_labels = { "app.kubernetes.io/name" = "other" }', "from pod_labels"),
    ("deployment", "volumes = { tmp = {} }", "Give each volume exactly one of"),
    ("deployment", 'volumes = { tls = { secret = "tls", mode = 0440 } }', "four octal digits in quotes"),
    ("deployment", 'mounts = { "/tmp" = { volume = "tmp" } }', '/tmp mounts "tmp", which is not a volume'),
    ("deployment", 'probes = { readiness = { path = "/" } }', "probes.readiness has no port to ask"),
    ("deployment", "port = 80; probes = { ready = {} }", "rename probes.ready to readiness"),
    ("deployment", "hooks = { pre_stop = {} }", "give hooks.pre_stop either path or command"),
    ("deployment", 'env_refs = { A = { key = "a" } }', "give env_refs.A exactly one of"),
    ("deployment", "env_from = [{}]", "give each entry of env_from either"),
    ("deployment", "security = { user = 0 }", "user 0 is root"),
    ("deployment", 'env = sensitive({ A = "a" }); security = { seccomp_profile = "on" }', "set security.seccomp_prof"),
    ("deployment", 'containers = [for n in [1, 2] : { name = "a", image = "a" }]', 'Container "a": another container'),
    ("deployment", 'init_containers = [{ name = "a", image = "a", probes = { startup = {} } }]', "set sidecar = true"),
    ("deployment", 'host_aliases = { db = ["192.0.2.1"] }', "Key host_aliases by IP address"),
    ("deployment", 'dns = { policy = "None" }', "at least one if dns.policy is None"),
    ("deployment", 'scheduling = { nodes = [{ key = "disk" }] }', "In scheduling.nodes, use the operator"),
    ("deployment", "scheduling = { apart = [{ weight = 0 }] }", "Set a scheduling weight"),
    ("stateful-set", "claims = { data = { size = 10 } }", "Write size with a unit"),
    ("daemon-set", "strategy = { max_surge = 1 }", "surges or goes unavailable, not both"),
    ("job", 'restart_policy = "Always"', "Set restart_policy to Never or OnFailure"),
    ("job", "timeout = 60", "Give timeout a unit"),
    ("cron-job", 'schedule = "0 3 * *"', "Write schedule as minute, hour"),
    ("autoscaler", "min = 3; max = 2", "Set max to a whole number that is at least min"),
    ("autoscaler", 'max = 2; metrics = [{ type = "Pods", name = "a", value = 1 }]', "Give each metric one aim"),
    ("autoscaler", "max = 2; scale_up = { policies = [{}] }", "each with either pods or percent"),
    ("config-map", 'files = { a = "missing.conf" }', "There is no file at missing.conf"),
    ("config-map", 'directory = { path = "missing" }', "holds no file, or does not exist"),
    ("config-map", 'data = { a = "" }; binary_data = { a = "" }', "Give a in only one of"),
    ("config-map", 'data = { "a b" = "" }', "Rename or exclude a b"),
    ("secret", 'binary_data = { a = "hidden value" }', "Encode each value of binary_data"),
    ("secret", 'tls = { certificate = "tls.crt", key = "hidden value" }', "as PEM text"),
    ("secret", 'ssh_key = "hidden value"; docker_config = {}', "A Secret has one type"),
    ("secret", 'ssh_key = "hidden value"; data = { ssh-privatekey = "" }', "Give each key once"),
    ("role", "", "Give either rules, to make a role, or existing"),
    ("role", 'rules = [{ resources = ["pods"] }]', "or a list of verbs"),
    ("role", 'rules = [{ access = "read", resources = ["deployments"] }]', "Set api_groups"),
    ("role", 'rules = [{ access = "read", resources = ["secrets"], names = [] }]', "as every object"),
    ("role", 'rules = [{ access = "read", non_resource_urls = ["/metrics"] }]', "Use the cluster-role module"),
    ("role", f"{READ}; subjects = [null]", "set that workload's service_account"),
    ("cluster-role", f'{READ}; subjects = [{{ kind = "ServiceAccount", name = "a" }}]', "its namespace"),
    ("cluster-role", f'{READ}; existing = "view"', "Give exactly one of rules, aggregate and existing"),
    ("cluster-role", "aggregate = [{}]", "would take in every cluster role"),
    ("ingress", "", "Give the Ingress rules, a default_backend, or both"),
    ("ingress", "rules = [{ backend = null }]", "has a backend output only if it has a port"),
    ("persistent-volume", "", "Give exactly one of aws_ebs"),
    ("volume-claim", "", "Set size"),
    ("volume-claim", 'size = "1Gi"; access_modes = ["RWO"]', "List access_modes from"),
    ("network-policy", "", "Give allow_from, allow_to or both"),
    ("network-policy", "allow_from = [{ ports = [80] }]", "Give each entry of allow_from either a cidr"),
    ("network-policy", 'allow_to = [{ cidr = "192.0.2.1" }]', "as an address range"),
    ("network-policy", "allow_to = [{ selector = {}, ports = [] }]", "List at least one port"),
]


@pytest.fixture(scope="module")
def report(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mistakes")
    calls = [
        [f'module "m{n}" {{', f'source = "hclk8s/{module}"', f'name = "m{n}"', VALID.get(module, ""), given, "}\n"]
        for n, (module, given, _) in enumerate(MISTAKES)
    ]
    (folder / "main.tf").write_text("".join("\n".join(call).replace("; ", "\n") for call in calls))
    result = cli(folder, "plan")
    assert result.code == 1, result.out
    return re.sub(r"\s+", " ", result.err)


@pytest.mark.parametrize("advice", [advice for _, _, advice in MISTAKES])
def test_a_mistake_gets_advice(report, advice):
    assert advice in report


def test_no_secret_is_quoted(report):
    assert "hidden value" not in report


def test_each_mistake_is_one_error(report):
    assert report.count("Error: ") == len(MISTAKES)
