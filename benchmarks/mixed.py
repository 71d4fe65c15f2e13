"""Folders with other providers, and test files, beside OpenTofu. Both programs run the same plugins."""

import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from benchmarks.measuring import Measure
from benchmarks.rig import APPLY, PLAN, Rig
from benchmarks.side_by_side import Row, compared, written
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


def mixed(rig: Rig, *, with_peers: bool) -> list[Row]:
    programs = rig.programs(with_peers=with_peers)

    def run(folders: Mapping[str, Path], name: str, command: Sequence[str]) -> Measure:
        return programs[name](folders[name], *command)

    def row(work: str, folders: Mapping[str, Path], *command: str) -> Row:
        return compared(work, rig.in_turns({name: partial(run, folders, name, command) for name in programs}))

    def applied(case: str, main: str, apps: int = 0) -> dict[str, Path]:
        folders = {}
        for name, program in programs.items():
            label = f"{case}-{name}"
            folder = folders[name] = written(rig, label, apps, prefix=label) if apps else rig.folder(label)
            shutil.copytree(CHART, folder / "chart")
            (folder / "others.tf").write_text(main.replace("NAME", label))
            rig.initialise(folder)
            program(folder, *APPLY)
        return folders

    rig.new_cluster()
    with moto(rig.folder("moto")) as url:
        bucket = aws_provider(url) + BUCKET
        rows = [
            row("Plan of a mixed folder", applied("mixed", bucket + RELEASES + SECRETS, apps=20), *PLAN),
            row("Plan of one aws bucket", applied("bucket", bucket), *PLAN),
        ]
    tested = {name: rig.folder(f"tested-{name}", MODULE) for name in programs}
    for folder in tested.values():
        (folder / "main.tftest.hcl").write_text("".join(RUN.replace("NAME", f"run{number}") for number in range(5)))
    return [
        *rows,
        row("Plan of ten Helm releases", applied("releases", RELEASES), *PLAN),
        row("A test of five applies", tested, "test"),
    ]
