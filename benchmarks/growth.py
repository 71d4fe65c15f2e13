"""hclk8s alone, on the kinds of work whose cost could grow faster than they do."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.definitions import DECODED, widget_definition, write_large_definitions
from benchmarks.latency import delayed
from benchmarks.measuring import Measure
from benchmarks.rig import APPLY, PLAN, Rig
from benchmarks.side_by_side import APPS, written
from tests.support.backends import SERVERS
from tests.support.proxy import FaultProxy

LATENCY = 0.05


class Case(NamedTuple):
    work: str
    apply: Measure | None
    plan: Measure


def _config_map(label: str, name: str, namespace: str = '"default"', data: str = '"x"', repeat: str = "") -> str:
    return (
        f'resource "kubernetes_config_map_v1" "{label}" {{\n  {repeat}\n'
        f"  metadata {{\n    name = {name}\n    namespace = {namespace}\n  }}\n  data = {{ value = {data} }}\n}}\n"
    )


def _widgets(count: int) -> str:
    return f"""
resource "kubernetes_manifest" "widget" {{
  count = {count}
  manifest = {{
    apiVersion = "group0.example.test/v1"
    kind       = "Widget"
    metadata   = {{ name = "widget-${{count.index}}", namespace = "default" }}
    spec       = {{ size = count.index }}
  }}
}}
"""


def _apply_and_plan(rig: Rig, work: str, main: str) -> Case:
    return _measured(rig, work, rig.folder("case", main))


def _measured(rig: Rig, work: str, folder: Path, variables: Mapping[str, object] | None = None) -> Case:
    run = partial(rig.hclk8s, folder, variables=variables)
    return Case(work, run(*APPLY), rig.median(lambda: run(*PLAN)))


def large(rig: Rig) -> Iterator[Case]:
    folder = written(rig, "case", 10 * APPS)
    yield _measured(rig, "The workload ten times over: 10,100 objects", folder)


def distant(rig: Rig) -> Iterator[Case]:
    folder = written(rig, "case", APPS)
    with FaultProxy(rig.sandbox, rig.folder("proxy"), LATENCY) as proxy:
        work = "The workload, with 50 ms added to each request"
        yield _measured(rig, work, folder, {"KUBECONFIG": proxy.kubeconfig})


def in_cluster(rig: Rig) -> Iterator[Case]:
    folder = written(rig, "case", 10 * APPS)
    (folder / "backend.tf").write_text('terraform {\n  backend "kubernetes" {\n    secret_suffix = "bench"\n  }\n}\n')
    yield _measured(rig, "The same, with its state in the cluster", folder)


def for_each_and_busy(rig: Rig) -> Iterator[Case]:
    """The first case's objects are half of the second's strangers."""

    def many(prefix: str) -> str:
        keys = 'toset([for pair in setproduct(range(100), range(100)) : join("-", pair)])'
        return _config_map("many", f'"{prefix}-${{each.key}}"', repeat=f"for_each = {keys}")

    yield _apply_and_plan(rig, "One `for_each` of 10,000", many("first"))
    rig.hclk8s(rig.folder("strangers", many("second")), *APPLY)
    folder = rig.folder("definitions")
    items = [widget_definition(number) for number in range(500)]
    (folder / "all.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    rig.kubectl(folder, "apply", "--server-side", "--filename=all.json")
    ours = _config_map("ours", '"ours-${count.index}"', repeat="count = 9") + _widgets(1)
    yield _apply_and_plan(rig, "10 objects among 20,000 others and 500 CRDs", ours)


def spread(rig: Rig) -> Iterator[Case]:
    namespaces = (
        'resource "kubernetes_namespace_v1" "team" {\n  count = 1000\n  metadata { name = "team-${count.index}" }\n}\n'
    )
    inside = _config_map("one", '"one"', "kubernetes_namespace_v1.team[count.index].id", repeat="count = 1000")
    yield _apply_and_plan(rig, "1,000 namespaces with one object each", namespaces + inside)


def custom(rig: Rig) -> Iterator[Case]:
    definition = (
        f'resource "kubernetes_manifest" "definition" {{\n  manifest = {json.dumps(widget_definition(0))}\n}}\n'
    )
    yield _apply_and_plan(rig, "1,000 manifests of a custom kind, and its CRD", definition + _widgets(1000))


def chain(rig: Rig) -> Iterator[Case]:
    links = (
        _config_map(
            f"link{n}", f'"link-{n}"', data=f"kubernetes_config_map_v1.link{n - 1}.metadata[0].uid" if n else '"x"'
        )
        for n in range(1000)
    )
    yield _apply_and_plan(rig, "A chain of 1,000 references", "".join(links))


def rollouts(rig: Rig) -> Iterator[Case]:
    """The only case with controllers and the simulated node, which set its pace and make most of its requests."""
    rig.sandbox.up(controllers=True)
    folder = written(rig, "case", APPS)
    for file in folder.glob("*.tf"):
        file.write_text(file.read_text().replace("wait_for_rollout = false", "wait_for_rollout = true"))
    yield _measured(rig, "The workload, waiting for 200 rollouts", folder)


def operator(rig: Rig) -> Iterator[Case]:
    write_large_definitions(folder := rig.folder("case"), DECODED)
    work = f"50 CRDs in YAML, of {(folder / 'crds' / '0.yaml').stat().st_size / 1000:.0f} kB each"
    yield Case(f"{work}, before they exist", None, rig.hclk8s(folder, "plan"))
    yield _measured(rig, work, folder)


def backends(rig: Rig) -> Iterator[Case]:
    """None of the servers has TLS."""
    yield _measured(rig, "The workload, with a local state", written(rig, "case", APPS))
    servers = SERVERS | {"azurerm": partial(SERVERS["azurerm"], is_secure=False)}
    for name in ("s3", "s3-dynamodb", "gcs", "azurerm", "pg", "http"):
        rig.new_cluster()
        folder = written(rig, "case", APPS)
        with servers[name](rig.folder("server")) as place_for, ExitStack() as relays:
            # A new server may take many seconds over its first writes.
            warming, place = place_for("warming"), place_for("bench")
            rig.hclk8s(rig.folder("warming", warming.block), *APPLY, variables=warming.environ)
            for port in set(re.findall(r"127\.0\.0\.1:(\d+)", repr(place))):
                far_port = relays.enter_context(delayed(int(port), LATENCY))
                place = place.moved(f"127.0.0.1:{port}", f"127.0.0.1:{far_port}")
            (folder / "backend.tf").write_text(place.block)
            yield _measured(rig, f"The same in `{name}`, 50 ms away", folder, place.environ)


CASES: Mapping[str, Callable[[Rig], Iterator[Case]]] = {
    each.__name__: each
    for each in (large, in_cluster, distant, for_each_and_busy, spread, custom, chain, rollouts, operator, backends)
}
