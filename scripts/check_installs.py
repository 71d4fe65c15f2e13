"""Install the last commit as users do, from a wheel and from a git URL, and run tests/installed on each.

Each gets a new virtual environment outside the checkout, with the newest dependencies that setup.cfg allows.
The first argument is the Python to install for, and the rest go to pytest.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def install(python: str, requirement: str, environment: Path) -> None:
    subprocess.run([python, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin" / "pip", "install", "--quiet", "--no-compile", requirement], check=True)


def main(python: str, *pytest_arguments: str) -> int:
    # The pip that comes with Python 3.11 refuses a requirement whose URL has no host.
    url = ROOT.as_uri().replace("file://", "git+file://localhost", 1)
    with tempfile.TemporaryDirectory(prefix="hclk8s-installs-") as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, url], check=True)
        [wheel] = folder.glob("*.whl")
        # One has no extra, so that a dependency which only an extra brings is missed.
        install(python, str(wheel), folder / "wheel")
        install(python, f"hclk8s[sandbox] @ {url}", folder / "git")
        command = [sys.executable, "-m", "pytest", "tests/installed", *pytest_arguments]
        return subprocess.run(command, cwd=ROOT, env=os.environ | {"HCLK8S_TEST_INSTALLS": name}).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
