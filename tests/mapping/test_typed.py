"""Typed blocks, written as a user writes them."""

from pathlib import Path

import pytest
import yaml

from hclk8s.config.decode import ArgumentError, decode
from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.parser import parse_file
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.trees import with_value
from hclk8s.hcl.values import EPHEMERAL, UNKNOWN, Unknown, mark, sensitive
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.desired import Timeouts, Wait
from hclk8s.mapping.names import snake_case
from hclk8s.mapping.objects import Identity, Kind, dig
from hclk8s.mapping.quantity import same_quantity
from hclk8s.mapping.validation import check_object

CATALOG = Catalog()
SCOPE = Scope({"later": UNKNOWN, "hidden": sensitive("hunter2"), "passing": mark("brief", [EPHEMERAL])}, {})
NAMED = 'metadata { name = "a" }\n'
POD = ("spec", "template", "spec")


def block(name, text, catalog=CATALOG, finder="resource_type"):
    """`;` stands for a line break."""
    resource_type = getattr(catalog, finder)(f"kubernetes_{name}")
    source = Source("main.tf", text.replace("{ ", "{\n").replace(" }", "\n}").replace(";", "\n") + "\n")
    return resource_type, decode(parse_file(source), resource_type.schema, SCOPE)


def encode(name, text, catalog=CATALOG):
    resource_type, arguments = block(name, text if "metadata" in text[:12] else NAMED + text, catalog)
    return resource_type.encode(arguments)


def workload(pod="", spec=""):
    return f"{NAMED}spec {{ {spec}; selector {{}}; template {{ metadata {{}}; spec {{ {pod} }} }} }}"


def pod_spec(text):
    return dig(encode("deployment_v1", workload(text)).object, *POD)


def autoscaler(text):
    return f'spec {{ {text}; scale_target_ref {{ kind = "Deployment"; name = "d" }} }}'


def refusal(name, text):
    with pytest.raises(ArgumentError) as caught:
        encode(name, text)
    return caught.value


@pytest.mark.parametrize(
    ("api_name", "argument"),
    [
        ("clusterIPs", "cluster_ips"),
        ("setHostnameAsFQDN", "set_hostname_as_fqdn"),
        ("openAPIV3Schema", "open_api_v3_schema"),
        ("CSIStorageCapacity", "csi_storage_capacity"),
        ("EC2NodeClass", "ec2_node_class"),
        ("enableIPv6", "enable_ipv6"),
        ("x-kubernetes-list-type", "x_kubernetes_list_type"),
    ],
)
def test_snake_case(api_name, argument):
    assert snake_case(api_name) == argument


def test_what_the_provider_always_sends_is_sent_and_marked_implied():
    desired = encode("deployment_v1", workload('container { name = "c"; security_context {} }; security_context {}'))
    assert dig(desired.object, *POD, "securityContext") == {}
    assert dig(desired.object, *POD, "containers", 0, "securityContext") == {
        "allowPrivilegeEscalation": True,
        "privileged": False,
        "readOnlyRootFilesystem": False,
        "runAsNonRoot": False,
    }
    assert (*POD, "shareProcessNamespace") in desired.implied
    assert ("metadata", "namespace") not in desired.implied
    assert "replicas" not in desired.object["spec"]


def test_a_zero_is_sent_only_where_it_means_something():
    pod = pod_spec(
        'host_network = false; runtime_class_name = ""; termination_grace_period_seconds = 0; host_users = false'
    )
    assert "hostNetwork" not in pod and "runtimeClassName" not in pod
    assert (pod["terminationGracePeriodSeconds"], pod["hostUsers"]) == (0, False)
    claim = 'spec { access_modes = ["ReadWriteOnce"]; storage_class_name = ""; resources {} }'
    assert encode("persistent_volume_claim_v1", claim).object["spec"]["storageClassName"] == ""


def test_sets_go_out_in_the_providers_order_and_take_the_live_one():
    role, arguments = block(
        "role_v1", NAMED + 'rule { api_groups = [""]; resources = ["a"]; verbs = ["get", "list", "watch"] }'
    )
    wanted = role.encode(arguments).object
    assert wanted["rules"][0]["verbs"] == ["list", "watch", "get"]
    reordered = with_value(wanted, ("rules", 0, "verbs"), ["watch", "get", "list"])
    assert role.align_sets(wanted, reordered) == reordered
    assert role.align_sets(wanted, with_value(wanted, ("rules", 0, "verbs"), ["get", "list"])) == wanted


def test_projected_sources_become_one_item_each():
    sources = 'sources { service_account_token { path = "t" }; config_map { name = "c" }; secret { name = hidden } }'
    desired = encode("deployment_v1", workload(f"volume {{ projected {{ {sources} }} }}"))
    at = (*POD, "volumes", 0, "projected", "sources")
    assert [next(iter(each)) for each in dig(desired.object, *at)] == ["secret", "configMap", "serviceAccountToken"]
    assert desired.sensitive == ((*at, 0, "secret", "name"),)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (workload(spec='replicas = "many"'), "replicas"),
        (workload(spec="min_ready_seconds = 1.5"), "min_ready_seconds"),
        (workload("volume { secret { default_mode = 420 } }"), "default_mode"),
        (workload('container { name = "c"; args = ["a", null] }'), "args"),
        (workload('container { name = "c"; resources { limits = {cpu = hidden} } }'), "limits"),
        (workload("hostname = passing"), "hostname"),
        (workload() + '; timeouts { create = "soon" }', "create"),
    ],
)
def test_a_bad_value_is_refused_at_its_argument_without_being_quoted(text, place):
    error = refusal("deployment_v1", text)
    assert error.problems[0].path[-1] == place
    assert "hunter2" not in str(error)


def test_an_object_needs_one_way_to_be_named():
    assert "Missing name" in str(refusal("config_map", "metadata {}"))
    assert "Conflicting" in str(refusal("config_map", 'metadata { name = "a"; generate_name = "b" }'))


def test_unknown_values_stay_in_place():
    desired = encode(
        "service_v1", 'spec { type = later; external_ips = ["a", later]; selector = {a = later, b = "c"} }'
    )
    spec = desired.object["spec"]
    assert spec["type"] == spec["externalIPs"] == spec["allocateLoadBalancerNodePorts"] == UNKNOWN
    assert spec["selector"] == {"a": UNKNOWN, "b": "c"}


def test_secret_data_is_one_field_whatever_writes_it():
    text = 'data = {a = "x"}; binary_data = {b = "AP8="}; string_data = {c = "y"};'
    text += "data_wo = {d = passing}; data_wo_revision = 2"
    secret, arguments = block("secret_v1", NAMED + text)
    desired = secret.encode(arguments)
    assert desired.object["data"] == {"a": "eA==", "b": "AP8=", "c": "eQ==", "d": "YnJpZWY="}
    assert set(desired.sensitive) == {("data", key) for key in "abcd"}
    assert desired.write_only == {("data", "d"): ("data_wo_revision", 2)}
    attributes = secret.attributes(arguments, desired.object)
    assert (attributes["data"], attributes["data_wo"]) == (sensitive({"a": "x"}), None)


def test_secret_data_is_read_back_marked():
    live = {"metadata": {"name": "a", "namespace": "n"}, "data": {"a": "eA==", "b": "AP8="}}
    source, arguments = block("secret_v1", NAMED + 'binary_data = {b = ""}', finder="data_source")
    attributes = source.attributes(arguments, live)
    assert (attributes["data"], attributes["binary_data"]) == (sensitive({"a": "x"}), sensitive({"b": "AP8="}))
    arguments, _ = CATALOG.resource_type("kubernetes_secret_v1").arguments_for(live, provider_only=True)
    assert (arguments["data"], arguments["binary_data"]) == ({"a": "x"}, {"b": "AP8="})


def test_the_unversioned_autoscaler_chooses_its_version():
    plain = encode("horizontal_pod_autoscaler", autoscaler("max_replicas = 3; target_cpu_utilization_percentage = 50"))
    assert plain.object["apiVersion"] == "autoscaling/v1"
    assert (plain.object["spec"]["minReplicas"], plain.object["spec"]["targetCPUUtilizationPercentage"]) == (1, 50)

    text = autoscaler("max_replicas = 3; target_cpu_utilization_percentage = 50; behavior {}")
    resource_type, arguments = block("horizontal_pod_autoscaler", NAMED + text)
    desired = resource_type.encode(arguments)
    target = ("spec", "metrics", 0, "resource", "target", "averageUtilization")
    assert (desired.object["apiVersion"], dig(desired.object, *target)) == ("autoscaling/v2", 50)
    assert resource_type.provider_faults(desired, desired.object) == []
    assert resource_type.provider_faults(desired, with_value(desired.object, target, 80))[0][0] == ("spec", "metrics")


def test_a_maximum_below_the_minimum_points_at_the_maximum():
    error = refusal("horizontal_pod_autoscaler_v2", autoscaler("max_replicas = 3; min_replicas = 8"))
    assert error.problems[0].path == ("spec", 0, "max_replicas")
    assert (
        encode("horizontal_pod_autoscaler", autoscaler("max_replicas = 1; min_replicas = 0")).object["spec"][
            "minReplicas"
        ]
        == 0
    )


def test_the_beta_ingress_speaks_todays_api():
    backend = 'backend { service_name = "s"; service_port = 80 }'
    ingress, arguments = block("ingress", NAMED + f"spec {{ rule {{ http {{ path {{ {backend} }} }} }} }}")
    api_object = ingress.encode(arguments).object
    assert api_object["apiVersion"] == "networking.k8s.io/v1"
    assert dig(api_object, "spec", "rules", 0, "http", "paths") == [
        {"pathType": "ImplementationSpecific", "backend": {"service": {"name": "s", "port": {"number": 80}}}}
    ]
    assert "extensions/v1beta1" in ingress.warning


def test_an_empty_selector_keeps_the_meaning_that_it_had_in_each_api():
    """The API's reference for `policy/v1` says that a null selector matches no pod, and an empty one all."""
    selectors = []
    for name in ("pod_disruption_budget", "pod_disruption_budget_v1"):
        budget, arguments = block(name, NAMED + 'spec { max_unavailable = "0"; selector { } }')
        selectors.append(dig(budget.encode(arguments).object, "spec", "selector"))
    assert selectors == [None, {}]


def test_waits_follow_the_switches():
    assert encode("deployment", workload()).wait_on_update == Wait(ready=True)
    assert encode("deployment", workload() + "; wait_for_rollout = false").wait_on_create is None
    assert encode("service", "spec {}").wait_on_create is None
    assert encode("service", 'spec { type = "LoadBalancer" }').wait_on_create == Wait(ready=True)
    pod = encode("pod", 'target_state = ["Pending"]; timeouts { create = "1m30s" }; spec {}')
    assert (pod.wait_on_create, pod.timeouts) == (Wait(phases=("Pending",)), Timeouts(90, 300, 300))
    assert encode("namespace", "wait_for_default_service_account = true").wait_for_default_account


def test_attributes_before_during_and_after_a_write():
    service, arguments = block("service_v1", NAMED + "spec { port { port = 80; node_port = 0 } }")
    before = service.attributes(arguments, None)
    assert before["id"] == "default/a"
    assert before["metadata"][0]["self_link"] == "/api/v1/namespaces/default/services/a"
    assert (before["spec"][0]["type"], before["spec"][0]["external_name"]) == ("ClusterIP", "")
    assert isinstance(before["spec"][0]["port"][0]["node_port"], Unknown)

    ports = [{"port": 9, "protocol": "TCP", "nodePort": 1}, {"port": 80, "protocol": "TCP", "nodePort": 30080}]
    metadata = {"name": "a", "namespace": "default", "resourceVersion": "7", "labels": {"kubernetes.io/x": "", "y": ""}}
    live = {
        "metadata": metadata,
        "spec": {"ports": ports},
        "status": {"loadBalancer": {"ingress": [{"ip": "10.0.0.1"}]}},
    }
    after = service.attributes(arguments, live)
    assert after["spec"][0]["port"][0]["node_port"] == 30080
    assert after["metadata"][0]["labels"] == {"y": ""}
    assert dig(after, "status", 0, "load_balancer", 0, "ingress", 0, "ip") == "10.0.0.1"

    during = service.attributes(arguments, live, changing=True)
    assert isinstance(during["status"], Unknown) and isinstance(during["metadata"][0]["resource_version"], Unknown)
    assert service.attributes(arguments, live, only={"id"}) == {"id": "default/a"}


def test_every_resource_is_a_data_source_in_the_same_shape():
    source, arguments = block("deployment_v1", NAMED, finder="data_source")
    assert source.encode(arguments).object["metadata"] == {"name": "a", "namespace": "default"}
    live = encode("deployment_v1", workload('container { name = "c" }')).object
    assert dig(source.attributes(arguments, live), "spec", 0, "template", 0, "spec", 0, "container", 0, "name") == "c"
    assert source.attributes(arguments, {})["spec"] is None


def test_requests_read_their_results():
    token, arguments = block("token_request_v1", NAMED + 'spec { audiences = ["a"] }')
    reply = {**token.encode(arguments).object, "status": {"token": "t"}}
    assert token.attributes(arguments, reply)["token"] == sensitive("t")
    text = NAMED + 'spec { request = "x"; signer_name = hidden }'
    signing, arguments = block("certificate_signing_request_v1", text, finder="ephemeral_resource")
    desired = signing.encode(arguments)
    assert (desired.auto_approve, desired.object["spec"]["request"]) == (True, "eA==")
    assert signing.attributes(arguments, {**desired.object, "status": {"certificate": "eQ=="}})["certificate"] == "y"
    assert encode("default_service_account", "metadata {}").object["metadata"]["name"] == "default"


def test_display_keeps_marks_and_unknowns_and_shows_strange_fields():
    shown = CATALOG.resource_type("kubernetes_deployment").display(
        {"kind": "Deployment", "spec": {"replicas": sensitive(3), "template": UNKNOWN, "newField": 1}}
    )
    assert shown == {"spec": [{"replicas": sensitive("3"), "template": UNKNOWN, "new_field": 1}]}
    shown = CATALOG.resource_type("kubernetes_secret").display({"data": {"a": sensitive("not base64"), "b": "eA=="}})
    assert shown["data"] == {"a": sensitive("not base64"), "b": sensitive("x")}


def test_ignored_paths():
    deployment, arguments = block("deployment", workload('container { name = "c" }'))
    api_object = deployment.encode(arguments).object
    container = ("spec", 0, "template", 0, "spec", 0, "container")
    assert deployment.api_paths((*container, 0, "image"), api_object) == [(*POD, "containers", 0, "image")]
    assert deployment.api_paths((*container, 1, "image"), api_object) == []
    assert deployment.api_paths(("metadata", 0, "labels", "a/B"), api_object) == [("metadata", "labels", "a/B")]
    assert ("metadata", "name") not in deployment.api_paths(("metadata",), api_object)
    with pytest.raises(ArgumentError, match='Did you mean "replicas"'):
        deployment.api_paths(("spec", 0, "replica"), api_object)


def test_takeover_finds_inherited_values_and_faults_in_reordered_lists():
    text = workload('container { name = "c" }; volume { name = "v"; ceph_fs { monitors = ["m"] } }')
    deployment, arguments = block("deployment", text)
    desired = deployment.encode(arguments)
    pod = {
        "containers": [{"name": "injected"}, {"name": "c", "imagePullPolicy": "Always", "workingDir": "/"}],
        "volumes": [{"name": "v", "emptyDir": {}}],
    }
    live = {"metadata": {"name": "a"}, "spec": {"replicas": 0, "template": {"spec": pod}}}
    assert set(deployment.inheritable(desired, live)) == {
        ("spec", "replicas"),
        (*POD, "containers", 1, "imagePullPolicy"),
    }
    assert [path for path, _ in deployment.provider_faults(desired, live)] == [(*POD, "volumes", 0)]


def test_the_way_back_says_what_it_cannot_say_and_keeps_the_meaning():
    pod = {
        "hostUsers": False,
        "securityContext": {"runAsNonRoot": True},
        "containers": [{"name": "c", "securityContext": {}}],
    }
    api_object = {"metadata": {"name": "a"}, "spec": {"template": {"spec": pod}}}
    deployment = CATALOG.type_for("apps/v1", "Deployment", provider_only=True)
    assert deployment.arguments_for(api_object, provider_only=True)[1] == [(*POD, "hostUsers")]
    arguments, unsayable = deployment.arguments_for(api_object, provider_only=False, explicit=True)
    assert unsayable == []
    assert dig(deployment.encode(arguments).object, *POD, "containers", 0, "securityContext", "runAsNonRoot") is True


def test_import_ids():
    deployment, namespace = (CATALOG.resource_type(f"kubernetes_{name}") for name in ("deployment", "namespace"))
    assert deployment.parse_id("n/a") == ("apps/v1", Identity("apps", "Deployment", "n", "a"))
    assert namespace.parse_id("a") == ("v1", Identity("", "Namespace", "", "a"))
    with pytest.raises(DiagnosticError, match="in no namespace"):
        namespace.parse_id("n/a")


def test_the_admission_policy_is_written_as_values_and_drops_nothing():
    policy = 'metadata = {name = "a"}; spec = {failure_policy = "Fail", match_constraints = {object_selector = %s}}'
    desired = encode("validating_admission_policy_v1", policy % "{label_selector = {match_labels = {a = 1}}}")
    assert desired.object["spec"]["matchConstraints"] == {"objectSelector": {"matchLabels": {"a": "1"}}}
    assert 'Did you mean "label_selector"' in str(
        refusal("validating_admission_policy_v1", policy % "{label_selectr = {}}")
    )


def catalog_with(schema, kind="Widget", group="example.test"):
    catalog = Catalog()
    versions = [{"name": "v1", "served": True, "schema": {"openAPIV3Schema": schema}}]
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    catalog.add_definition({"spec": {"group": group, "scope": "Namespaced", "names": names, "versions": versions}})
    return catalog


@pytest.fixture(scope="module")
def custom():
    catalog = Catalog()
    for definition in yaml.safe_load_all(Path(__file__).with_name("crds.yaml").read_text()):
        catalog.add_definition(definition)
    return catalog


def test_a_custom_resource_is_typed_and_checked(custom):
    text = """placement_ref { api_group = "cluster.open-cluster-management.io"; kind = "Placment"; name = "" }
              subjects { api_group = "policy.open-cluster-management.io"; kind = "Policy"; name = "baseline" }"""
    api_object = encode("placement_binding_v1", text, custom).object
    assert api_object["metadata"] == {"name": "a", "namespace": "default"}
    assert api_object["subjects"][0]["apiGroup"] == "policy.open-cluster-management.io"
    problems = check_object(api_object, custom.shape(api_object["apiVersion"], "PlacementBinding"))
    assert [problem.message for problem in problems] == [
        '"kind" must be one of "PlacementRule", "Placement".',
        '"name" must have at least 1 character.',
    ]
    with pytest.raises(DiagnosticError, match="subjects"):
        encode("placement_binding_v1", text.splitlines()[0], custom)


def test_a_cluster_scoped_custom_resource_with_nested_lists(custom):
    text = 'spec { versions { version = "*"; containers { path = ".a"; volume_mounts = ".b" } } }'
    api_object = encode("cluster_workload_resource_mapping_v1", text, custom).object
    assert api_object["metadata"] == {"name": "a"}
    assert api_object["spec"] == {"versions": [{"version": "*", "containers": [{"path": ".a", "volumeMounts": ".b"}]}]}


def test_colliding_names_and_free_values():
    fields = {name: {"type": "string"} for name in ("count", "id", "timeouts", "fooBar", "foo_bar", "3d", "protocol")}
    fields["config"] = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    catalog = catalog_with({"type": "object", "properties": fields})
    text = 'count_ = "a"; id_ = "b"; timeouts_ = "t"; foo_bar = "c"; foo_bar_ = "d";'
    text += '_3d = ""; config = {keep_me = {andMe = 1.5}}'
    api_object = encode("widget_v1", text, catalog).object
    assert {name: api_object.get(name) for name in fields} == {
        "count": "a",
        "id": "b",
        "timeouts": "t",
        "foo_bar": "c",
        "fooBar": "d",
        "3d": "",
        "protocol": None,
        "config": {"keep_me": {"andMe": 1.5}},
    }


@pytest.mark.parametrize("schema", [None, UNKNOWN, {"type": "object", "x-kubernetes-preserve-unknown-fields": True}])
def test_a_kind_without_a_schema_takes_any_spec(schema):
    assert encode("widget_v1", "spec = {someField = 1}", catalog_with(schema)).object["spec"] == {"someField": 1}


def test_api_version_chooses_between_groups():
    with pytest.raises(DiagnosticError, match=r'api_version = "events\.k8s\.io/v1" or api_version = "v1"'):
        CATALOG.resource_type("kubernetes_event_v1")
    catalog = catalog_with({"type": "object"}, kind="Service")
    assert catalog.resource_type("kubernetes_service_v1").api_version == "v1"
    rival = catalog.resource_type("kubernetes_service_v1", "example.test/v1")
    assert (rival.api_version, catalog.needs_api_version(rival)) == ("example.test/v1", True)


def test_a_newer_cluster_adds_fields_and_an_older_one_takes_none_away():
    root = {
        "type": "object",
        "properties": {"brandNew": {"type": "boolean"}},
        "x-kubernetes-group-version-kind": [{"group": "", "version": "v1", "kind": "ConfigMap"}],
    }
    catalog = Catalog()
    assert "brand_new" not in catalog.resource_type("kubernetes_config_map").schema.attributes
    document = {"components": {"schemas": {"io.k8s.api.core.v1.ConfigMap": root}}}
    catalog.add_openapi([Kind("", "v1", "ConfigMap", "configmaps", True)], document)
    api_object = encode("config_map", 'brand_new = true; data = {a = "b"}', catalog).object
    assert (api_object["brandNew"], to_plain(api_object["data"])) == (True, {"a": "b"})


def test_check_object_reports_each_kind_of_problem():
    spec = {
        "type": "object",
        "required": ["needed", "defaulted"],
        "properties": {
            "needed": {"type": "string"},
            "defaulted": {"type": "string", "default": "x"},
            "code": {"type": "string", "pattern": "^[a-z]+$"},
            "size": {"type": "integer", "maximum": 3},
            "flag": {"type": "boolean"},
            "later": {"type": "integer"},
            "tags": {"type": "array", "maxItems": 1, "items": {"type": "string"}},
        },
    }
    shape = catalog_with({"type": "object", "properties": {"spec": spec}}).shape("example.test/v1", "Widget")
    value = {"code": "S3CRET", "size": 4, "flag": 1, "later": UNKNOWN, "tags": ["a", "b"], "tag": 1}
    assert [problem.message for problem in check_object({"spec": value}, shape)] == [
        '"code" must match the pattern ^[a-z]+$.',
        '"size" must be at most 3.',
        '"flag" must be true or false.',
        '"tags" must have at most 1 item.',
        'There is no field "tag". Did you mean "tags"?',
        'The field "needed" is required.',
    ]


def test_a_repeated_list_key_is_found_even_when_part_of_it_is_a_default():
    service = {"spec": {"ports": [{"port": 80}, {"port": 80, "protocol": "UDP"}, {"port": 80, "protocol": "TCP"}]}}
    assert [problem.path for problem in check_object(service, CATALOG.shape("v1", "Service"))] == [("spec", "ports", 2)]


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("0.5", "500m", True),
        (1, "1000m", True),
        ("1Gi", "1024Mi", True),
        ("1e3", "1k", True),
        ("1G", "1Gi", False),
        ("x", "y", False),
    ],
)
def test_same_quantity(a, b, same):
    assert same_quantity(a, b) is same
