"""Draw docs/plan.svg from a real plan, made on a sandbox of its own or on the one that HCLK8S_SANDBOX names."""

import io
import os
import re
import tempfile
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from hclk8s import Project, Settings
from hclk8s.cli.views.plan import show_plan
from hclk8s.cli.views.terminal import Terminal
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.sandbox.control import Sandbox

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "plan.svg"
THEME = TerminalTheme(
    (22, 27, 34),
    (220, 226, 232),
    [
        (0, 0, 0),
        (255, 123, 114),
        (86, 211, 100),
        (227, 179, 65),
        (121, 192, 255),
        (210, 168, 255),
        (86, 212, 221),
        (220, 226, 232),
    ],
)
CONFIGURATION = """
variable "release" {}

resource "kubernetes_secret_v1" "db" {
  metadata { name = "db" }
  data = { user = "shop", password = "made up for ${var.release}" }
}

resource "kubernetes_deployment_v1" "web" {
  metadata { name = "web" }
  spec {
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        container {
          name  = "web"
          image = "nginx:${var.release}"
        }
      }
    }
  }
}
"""


def plan_text(folder: Path, sandbox: Sandbox) -> str:
    """Apply one release, and plan the next."""
    (folder / "main.tf").write_text(CONFIGURATION)
    settings = Settings(kubeconfig=str(sandbox.kubeconfig), environ={})

    def project(release: str) -> Project:
        return Project(folder, settings, variables=[("var", f"release={release}")])

    with project("1.27") as old, project("1.28") as new, redirect_stdout(io.StringIO()) as screen:
        if errors := old.apply(old.plan()).errors:
            raise SystemExit(str(errors[0]))
        show_plan(Terminal(colour=True), new.plan())
        new.apply(new.plan(PlanOptions(Mode.DESTROY)))
    return screen.getvalue()


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="hclk8s-picture-") as folder, ExitStack() as stack:
        given = os.environ.get("HCLK8S_SANDBOX")
        sandbox = Sandbox(Path(given) if given else Path(folder) / "sandbox")
        if not given:
            stack.callback(sandbox.down)
        sandbox.up()
        text = plan_text(Path(folder), sandbox)
    console = Console(record=True, width=80, file=io.StringIO())
    console.print(Text.from_ansi(f"$ hclk8s plan\n{text.rstrip()}"))
    # The template names a font on the web, which a picture in a README may not fetch.
    svg = console.export_svg(title="", theme=THEME, unique_id="plan")
    PICTURE.write_text(re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL))


if __name__ == "__main__":
    main()
