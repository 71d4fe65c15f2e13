"""The same work at two sizes, of which the larger should take at most ten times as long."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.measuring import Measure
from benchmarks.rig import APPLY, PLAN, Rig

VARIABLES = """
variable "size" {}
variable "text" {}
locals {
  numbers = flatten([for hundred in range(var.size / 100) : range(hundred * 100, hundred * 100 + 100)])
}"""

WIDE = {
    "keys of a ConfigMap": """
resource "kubernetes_config_map_v1" "wide" {
  metadata { name = "wide" }
  data = { for number in local.numbers : "key${number}" => var.text }
}""",
    "keys of a Secret": """
resource "kubernetes_secret_v1" "wide" {
  metadata { name = "wide" }
  data = { for number in local.numbers : "key${number}" => "${var.text}-${number}" }
}""",
    "`env` items of a pod template": """
resource "kubernetes_deployment_v1" "wide" {
  wait_for_rollout = false
  metadata { name = "wide" }
  spec {
    selector { match_labels = { app = "wide" } }
    template {
      metadata { labels = { app = "wide" } }
      spec {
        container {
          name  = "app"
          image = "example.test/app:1"
          dynamic "env" {
            for_each = local.numbers
            content {
              name  = "KEY${env.value}"
              value = var.text
            }
          }
        }
      }
    }
  }
}""",
}

HOSTED = 'resource "random_id" "many" {\n  count       = var.size\n  byte_length = 8\n}\n'


class Pair(NamedTuple):
    work: str
    small: Measure
    large: Measure


def _life(rig: Rig, block: str, size: int) -> list[Measure]:
    """Applies that add, change and remove the members of an object which exists throughout."""
    folder = rig.folder("case", VARIABLES + block)
    steps = ((0, "first"), (size, "first"), (size, "second"), (0, "second"))
    measures = [rig.hclk8s(folder, *APPLY, f"-var=size={count}", f"-var=text={text}") for count, text in steps]
    rig.hclk8s(folder, *APPLY, "-destroy", "-var=size=0", "-var=text=second")
    return measures[1:]


def wide(rig: Rig) -> Iterator[Pair]:
    for members, block in WIDE.items():
        for verb, small, large in zip(
            ("added", "changed", "removed"), _life(rig, block, 800), _life(rig, block, 8000), strict=True
        ):
            yield Pair(f"Apply of 800 {members}, {verb}", small, large)


def hosted(rig: Rig) -> Iterator[Pair]:
    def life(size: int) -> list[Measure]:
        folder = rig.folder("case", 'variable "size" {}\n' + HOSTED)
        rig.initialise(folder)
        return [rig.hclk8s(folder, *command, f"-var=size={size}") for command in (APPLY, PLAN)]

    for work, small, large in zip(("First apply", "Plan"), life(200), life(2000), strict=True):
        yield Pair(f"{work} of 200 hosted resources", small, large)


PAIRS = {each.__name__: each for each in (wide, hosted)}
