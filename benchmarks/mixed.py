"""Folders with other providers, and test files, beside OpenTofu. Both programs run the same plugins."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Measure
from benchmarks.rig import APPLY, PLAN, Program, Rig
from benchmarks.side_by_side import Row, written
from tests.support.servers import aws_provider, moto

CHART = Path(__file__).parent.parent / "examples" / "helm" / "chart"

BUCKET = 'resource "aws_s3_bucket" "assets" {\n  bucket = "NAME"\n}\n'

RELEASES = """
resource "helm_release" "web" {
  count = 10
  name  = "NAME-${count.index}"
  chart = "./chart"
  wait  = false
  set   = [{ name = "sessionKey", value = "key-${count.index}" }]
}
"""

SECRETS = """
resource "random_password" "session" {
  count  = 10
  length = 24
}

resource "tls_private_key" "web" {
  count     = 10
  algorithm = "ED25519"
}

resource "tls_self_signed_cert" "web" {
  count                 = 10
  private_key_pem       = tls_private_key.web[count.index].private_key_pem
  validity_period_hours = 24
  allowed_uses          = ["server_auth"]
}
"""

MODULE = """
variable "text" {}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "settings"
  }
  data = { text = var.text }
}
"""

RUN = """
run "NAME" {
  variables {
    text = "NAME"
  }
  assert {
    condition     = kubernetes_config_map_v1.settings.data.text == "NAME"
    error_message = "The text was not stored."
  }
}
"""


def _measured(rig: Rig, program: Program) -> Iterator[Measure]:
    def unchanged_plan(folder: Path, main: str) -> Measure:
        shutil.copytree(CHART, folder / "chart")
        (folder / "others.tf").write_text(main.replace("NAME", folder.name))
        rig.initialise(folder)
        program(folder, *APPLY)
        return rig.median(lambda _: program(folder, *PLAN))

    rig.new_cluster()
    with moto(rig.folder("moto")) as url:
        bucket = aws_provider(url) + BUCKET
        yield unchanged_plan(written(rig, "mixed", 20), bucket + RELEASES + SECRETS)
        yield unchanged_plan(rig.folder("bucket"), bucket)
    yield unchanged_plan(rig.folder("releases"), RELEASES)
    tested = rig.folder("tested", MODULE)
    (tested / "main.tftest.hcl").write_text("".join(RUN.replace("NAME", f"run{number}") for number in range(5)))
    yield rig.median(lambda _: program(tested, "test"))


def mixed(rig: Rig, *, with_peers: bool) -> list[Row]:
    works = ("Plan of a mixed folder", "Plan of one aws bucket", "Plan of ten Helm releases", "A test of five applies")
    theirs = list(_measured(rig, rig.tofu)) if with_peers else [None] * len(works)
    return [Row(*each) for each in zip(works, _measured(rig, rig.hclk8s), theirs, strict=True)]
