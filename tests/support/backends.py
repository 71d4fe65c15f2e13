"""A server for each shared backend, on loopback. Each gives a function from a state's name to the block's arguments."""

import getpass
import json
import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import Toolset, programs_folder
from hclk8s.state.places.backend import service_of
from tests.support.clusters import eventually
from tests.support.commands import environment, run
from tests.support.servers import free_ports, running
from tests.support.stand_ins import GitLab, GoogleStorage, handler_of
from tests.support.web import serving

SEAWEEDFS = Toolset("seaweedfs", {"seaweedfs": "4.18"})
POSTGRESQL = Toolset("postgresql", {"postgresql": "18.6"}, with_dependencies=True)
NODE = Toolset("node", {"nodejs": "22.22.3"}, with_dependencies=True)
AZURITE = "azurite@3.37"
_NOBODY = 65534


class Place(NamedTuple):
    type: str
    arguments: dict
    environ: dict

    def service(self):
        return service_of(self.type, Path(), self.arguments, {"environ": self.environ})

    @property
    def block(self):
        lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in self.arguments.items())
        return f'terraform {{\nbackend "{self.type}" {{\n{lines}}}\n}}\n'

    def but(self, **arguments):
        return self._replace(arguments=self.arguments | arguments)


def _once_it_works(attempt):
    def works():
        with suppress(Exception):
            attempt()
            return True

    eventually(works)


def s3_at(url):
    import boto3

    keys = {"access_key": "made-up", "secret_key": "made-up"}
    client = boto3.client(
        "s3", "us-east-1", endpoint_url=url, aws_access_key_id="made-up", aws_secret_access_key="made-up"
    )
    _once_it_works(lambda: client.create_bucket(Bucket="states"))
    _once_it_works(lambda: client.put_object(Bucket="states", Key="ready", Body=b"x"))
    switches = (
        "use_path_style",
        "use_lockfile",
        "skip_credentials_validation",
        "skip_requesting_account_id",
        "skip_metadata_api_check",
    )
    arguments = {
        "bucket": "states",
        "region": "us-east-1",
        "endpoints": dict.fromkeys(("s3", "dynamodb", "sts", "iam"), url),
    }
    return lambda name: Place(
        "s3", {**arguments, **keys, **dict.fromkeys(switches, True), "key": f"{name}/main.tfstate"}, {}
    )


@contextmanager
def s3(folder):
    names = [f"{server}.port{suffix}" for server in ("s3", "master", "volume", "filer") for suffix in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [install(SEAWEEDFS) / "bin" / "weed", "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += [
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
        "-s3.port.iceberg=0",
        "-master.raftHashicorp",
    ]
    keys = {"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up"}
    with running(
        [*command, *(f"-{name}={port}" for name, port in ports.items())],
        ports["s3.port"],
        folder,
        env=environment(keys),
    ):
        yield s3_at(f"http://127.0.0.1:{ports['s3.port']}")


@contextmanager
def gcs(folder):
    with serving(handler_of(GoogleStorage())) as url:
        arguments = {"bucket": "states", "access_token": "made-up", "storage_custom_endpoint": f"{url}/storage/v1/"}
        yield lambda name: Place("gcs", arguments | {"prefix": name}, {})


@contextmanager
def azurerm(folder):
    from azure.storage.blob import ContainerClient
    from filelock import FileLock

    home, path = programs_folder() / AZURITE, {"PATH": f"{install(NODE)}/bin:{os.environ['PATH']}"}
    with FileLock(f"{home}.lock"):
        if not (home / "installed").exists():
            # The tests have another home, and npm's settings, such as its registry, are in the real one.
            user = {"HOME": os.path.expanduser(f"~{getpass.getuser()}")}
            flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
            run(
                ["npm", "install", f"--prefix={home}", *flags, AZURITE], env=environment(path, user), timeout=900
            ).checked()
            (home / "installed").touch()
    (port,), key = free_ports(), "bWFkZXVw"
    command = [home / "node_modules" / ".bin" / "azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", port]
    command += ["--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry", "--silent"]
    with running(command, port, folder, env=environment(path, {"AZURITE_ACCOUNTS": f"acct:{key}"})):
        url = f"http://127.0.0.1:{port}/acct"
        ContainerClient(url, "states", {"account_name": "acct", "account_key": key}).create_container()
        arguments = {"storage_account_name": "acct", "container_name": "states", "access_key": key}
        yield lambda name: Place("azurerm", arguments | {"key": f"{name}.tfstate"}, {"HCLK8S_AZURE_ENDPOINT": url})


@contextmanager
def pg(folder):
    import psycopg

    (port,), is_root = free_ports(), os.geteuid() == 0
    # PostgreSQL refuses to run as root, and nobody else may read root's cache.
    programs = Path(tempfile.gettempdir(), "hclk8s-test-programs") if is_root else programs_folder()
    programs.mkdir(parents=True, exist_ok=True)
    assert programs.stat().st_uid == os.geteuid()
    with mock.patch.dict(os.environ, HCLK8S_PROGRAMS=str(programs)):
        prefix = install(POSTGRESQL)
    with tempfile.TemporaryDirectory() as home:
        user = {}
        if is_root:
            user = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
            os.chown(home, _NOBODY, _NOBODY)
        subprocess.run(
            [prefix / "bin" / "initdb", "-D", "data", "-U", "tf", "-A", "trust", "-N"],
            cwd=home,
            check=True,
            capture_output=True,
            **user,
        )
        with running(
            [prefix / "bin" / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"],
            port,
            Path(home),
            **user,
        ):
            address = f"postgres://tf:made-up@127.0.0.1:{port}/postgres?sslmode=disable"
            _once_it_works(lambda: psycopg.connect(address).close())
            yield lambda name: Place("pg", {"conn_str": address, "schema_name": name}, {})


def _http(address, environ):
    locking = {
        "lock_address": f"{address}/lock",
        "unlock_address": f"{address}/lock",
        "lock_method": "POST",
        "unlock_method": "DELETE",
    }
    return Place("http", {"address": address, "username": "ci", "password": "made-up", **locking}, environ)


@contextmanager
def gitlab(folder):
    with serving(handler_of(GitLab())) as url:
        yield lambda name: _http(f"{url}/api/v4/projects/1/terraform/state/{name}", {})


@contextmanager
def http(folder):
    with serving(handler_of(GitLab(is_strict=False))) as url:
        yield lambda name: _http(f"{url}/{name}", {"HCLK8S_HTTP_ADDRESS": f"{url}/ours-{name}"})


SERVERS = {each.__name__: each for each in (s3, gcs, azurerm, pg, gitlab, http)}
