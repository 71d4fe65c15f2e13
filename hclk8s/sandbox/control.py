"""A local control plane: bringing it up, taking it down, and asking how it is."""

from __future__ import annotations

import http.client
import os
import shutil
import ssl
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from hclk8s.base.caches import cache_folder
from hclk8s.base.files import replace_file
from hclk8s.hcl.diagnostics import error
from hclk8s.sandbox import processes
from hclk8s.sandbox.components import AUDIT_POLICY, EGRESS_CONFIGURATION, Component, command_of, ports_of
from hclk8s.sandbox.credentials import Credential, ensure_credentials, write_kubeconfig
from hclk8s.sandbox.images import Failure, read_failures, write_failures
from hclk8s.sandbox.layout import Layout
from hclk8s.sandbox.locking import locked
from hclk8s.sandbox.ports import LOOPBACK, Ports, is_free, url_of
from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import CONTROL_PLANE, Progress, no_progress, unsupported_platform

_START_SECONDS = 180
_EXTRA_MODULES = ("rattler", "psutil", "trustme")

#: Components that start together, and the paths that answer once they are of use.
_STAGES = (
    ((Component.ETCD, Component.API_SERVER), ("/readyz", "/api/v1/namespaces/default")),
    ((Component.CONTROLLERS, Component.NODE), ("/api/v1/namespaces/default/serviceaccounts/default",)),
)


class Status(Struct, frozen=True):
    exists: bool
    ready: bool  # the API server answers
    server: str
    processes: Mapping[Component, int]  # the IDs of those that run
    failing_images: Mapping[str, Failure]


class Sandbox:
    """The sandbox in a folder: the one given, else `HCLK8S_SANDBOX`, else one in the user's cache."""

    def __init__(self, folder: Path | None = None) -> None:
        _check_requirements()
        with _explained():
            self.folder = Path(folder or os.environ.get("HCLK8S_SANDBOX") or cache_folder("sandbox")).resolve()
        self._layout = Layout(self.folder)

    @property
    def kubeconfig(self) -> Path:
        return self._layout.kubeconfig

    @property
    def state_folder(self) -> Path:
        """Where runs against this sandbox keep their state. It goes when the sandbox does."""
        return self._layout.state

    @property
    def audit_log(self) -> Path:
        """The API server's own record of each request to write, as lines of JSON."""
        return self._layout.log("audit")

    @property
    def server(self) -> str:
        ports = Ports.read(self._layout.ports)
        return url_of(ports.api) if ports else ""

    def credential(self, name: Credential) -> Path:
        return self._layout.credentials / name

    def up(self, progress: Progress = no_progress, controllers: bool = True) -> None:
        """Start whatever is not running, and wait until it is of use. Without `controllers`, just the API."""
        stages = _STAGES if controllers else _STAGES[:1]
        with _explained(), locked(self.folder):
            self._claim_folder()
            ports = self._prepare()
            running = processes.find(self._layout)
            if Component.NODE not in running:
                self._layout.node_ready.unlink(missing_ok=True)
            started: dict[Component, subprocess.Popen[bytes]] = {}
            try:
                for components, paths in stages:
                    for component in (each for each in components if each not in running):
                        command = command_of(component, install(CONTROL_PLANE, progress), self._layout, ports)
                        progress("Starting the sandbox", 0, 0)
                        started[component] = processes.start(self._layout, component, command)
                    self._wait_for(paths, ports, started)
            except BaseException:
                if started:
                    self.stop(*started)
                raise

    def stop(self, *components: Component) -> None:
        """Kill some of its processes, or all of them, and keep its data for the next `up`."""
        running = processes.find(self._layout)
        processes.stop(process for name, process in running.items() if name in components or not components)

    def down(self) -> bool:
        """Stop the sandbox and remove it, with its objects and state. False if there was none."""
        with _explained():
            if not self.folder.exists():
                self.stop()
                return False
            with locked(self.folder):
                self.stop()
                if not self._layout.marker.exists():
                    return False
                self._empty_folder()
                self.folder.rmdir()
                return True

    def status(self) -> Status:
        with _explained():
            running = processes.find(self._layout)
            ports = Ports.read(self._layout.ports)
            return Status(
                exists=self._layout.marker.exists(),
                ready=ports is not None and Component.API_SERVER in running and self._answers("/readyz", ports),
                server=self.server,
                processes={name: running[name].pid for name in Component if name in running},
                failing_images=read_failures(self._layout.failing_images),
            )

    def fail_image(self, image: str, failure: Failure | None = Failure.UNPULLABLE) -> None:
        """Make containers of this image fail from now on; with no `failure`, let them start again."""
        if not self._layout.marker.exists():
            raise error("There is no sandbox", 'Start one with "hclk8s sandbox up".')
        with _explained(), locked(self.folder):
            failures = read_failures(self._layout.failing_images)
            failures.pop(image, None)
            if failure:
                failures[image] = Failure(failure)
            write_failures(self._layout.failing_images, failures)

    def _claim_folder(self) -> None:
        if not self._layout.marker.exists():
            if any(self.folder.iterdir()):
                raise error(
                    f"{self.folder} is not a sandbox, and is not empty",
                    "Removing a sandbox deletes all that its folder holds, so it needs a folder of its own.",
                )
            self._layout.marker.touch()
        self.folder.chmod(0o700)

    def _empty_folder(self) -> None:
        for path in sorted(self.folder.iterdir(), key=lambda path: path == self._layout.marker):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()

    def _prepare(self) -> Ports:
        """Write what the processes read. The ports of an earlier run are kept, so that its clients reconnect."""
        layout = self._layout
        running = processes.find(layout)
        ports = Ports.read(layout.ports)
        needed = [port for name in Component if ports and name not in running for port in ports_of(name, ports)]
        if ensure_credentials(layout.credentials) or not ports or not all(map(is_free, needed)):
            self.stop()
            ports = Ports.choose()
            ports.write(layout.ports)
        layout.state.mkdir(mode=0o700, exist_ok=True)
        replace_file(layout.egress, EGRESS_CONFIGURATION, durable=False)
        replace_file(layout.audit_policy, AUDIT_POLICY, durable=False)
        token = self.credential(Credential.ADMIN_TOKEN).read_text()
        write_kubeconfig(layout.kubeconfig, url_of(ports.api), self.credential(Credential.CA).read_bytes(), token)
        return ports

    def _wait_for(
        self, paths: tuple[str, ...], ports: Ports, started: Mapping[Component, subprocess.Popen[bytes]]
    ) -> None:
        deadline = time.monotonic() + _START_SECONDS
        signs = [self._layout.node_ready] if Component.NODE in started else []
        while not (all(map(Path.exists, signs)) and all(self._answers(path, ports) for path in paths)):
            for component, process in started.items():
                if process.returncode is not None:
                    log = self._layout.log(component)
                    ending = "\n".join(log.read_text(errors="replace").splitlines()[-5:])
                    raise error(f"The sandbox's {component} stopped while starting", f"{log} ends:\n{ending}")
            if time.monotonic() > deadline:
                raise error(
                    f"The sandbox was not ready after {_START_SECONDS} s",
                    f'Its logs are in {self.folder}. "hclk8s sandbox down" removes it for a fresh start.',
                )
            time.sleep(0.1)

    def _answers(self, path: str, ports: Ports) -> bool:
        try:
            trust = ssl.create_default_context(cafile=self.credential(Credential.CA))
            token = self.credential(Credential.ADMIN_TOKEN).read_text()
            with closing(http.client.HTTPSConnection(LOOPBACK, ports.api, timeout=5, context=trust)) as connection:
                connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
                return connection.getresponse().status == http.client.OK
        except (OSError, http.client.HTTPException):
            return False


def _check_requirements() -> None:
    if sys.platform == "win32":
        raise unsupported_platform()
    if not all(map(find_spec, _EXTRA_MODULES)):
        raise error(
            "The sandbox needs packages that are not installed",
            'Install hclk8s with its "sandbox" extra; in a checkout, that is: pip install ".[sandbox]"',
        )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise error("Cannot use the sandbox's files", str(problem)) from problem
