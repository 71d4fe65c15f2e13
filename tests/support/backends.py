"""A server for each shared backend, on loopback. Each gives a function from a state's name to the block's arguments."""

import getpass
import json
import os
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import Toolset, programs_folder
from tests.support.clusters import eventually
from tests.support.commands import environment, run
from tests.support.servers import free_ports, localhost_certificate, moto, running, serving_tls
from tests.support.stand_ins import GitLab, GoogleStorage, handler_of
from tests.support.web import serving

SEAWEEDFS = Toolset("seaweedfs", {"seaweedfs": "4.18"})
POSTGRESQL = Toolset("postgresql", {"postgresql": "18.6"}, with_dependencies=True)
NODE = Toolset("node", {"nodejs": "22.22.3"}, with_dependencies=True)
AZURITE = "azurite@3.37"
#: The four ways in which an s3 block can lock.
S3_LOCKS = {
    "s3": {"use_lockfile": True},
    "s3-dynamodb": {"dynamodb_table": "locks"},
    "s3-both": {"use_lockfile": True, "dynamodb_table": "locks"},
    "s3-unlocked": {},
}
_NOBODY = 65534


class Place(NamedTuple):
    type: str
    arguments: dict
    environ: dict

    @property
    def block(self):
        lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in self.arguments.items())
        return f'terraform {{\nbackend "{self.type}" {{\n{lines}}}\n}}\n'

    def moved(self, old, new):
        """With another address in place of a server's."""
        return Place(*json.loads(json.dumps(self).replace(old, new)))

    def but(self, **arguments):
        """None takes an argument away."""
        merged = self.arguments | arguments
        return self._replace(arguments={name: value for name, value in merged.items() if value is not None})


def _once_it_works(attempt):
    def works():
        with suppress(Exception):
            attempt()
            return True

    eventually(works)


def aws_client(service, url):
    import boto3

    keys = {"aws_access_key_id": "made-up", "aws_secret_access_key": "made-up"}
    return boto3.Session(region_name="us-east-1", **keys).client(service, endpoint_url=url)


def s3_at(url, others=None):
    """Makes the bucket. `others` is the address of DynamoDB and STS, and gets the table. The block names no lock."""
    client = aws_client("s3", url)
    _once_it_works(lambda: client.create_bucket(Bucket="states"))
    for _ in range(2):  # A new SeaweedFS holds the second write back for 13 s.
        _once_it_works(lambda: client.put_object(Bucket="states", Key="ready", Body=bytes(3000)))
    if others:
        aws_client("dynamodb", others).create_table(
            TableName="locks",
            KeySchema=[{"AttributeName": "LockID", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "LockID", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
    switches = "use_path_style", "skip_credentials_validation", "skip_requesting_account_id", "skip_metadata_api_check"
    arguments = {
        "bucket": "states",
        "region": "us-east-1",
        "endpoints": {"s3": url, **dict.fromkeys(("dynamodb", "sts", "iam"), others or url)},
        **dict.fromkeys(("access_key", "secret_key"), "made-up"),
        **dict.fromkeys(switches, True),
    }
    return lambda name: Place("s3", arguments | {"key": f"{name}/main.tfstate"}, {})


@contextmanager
def s3(folder, locks=S3_LOCKS["s3"]):
    """The objects are in SeaweedFS, since moto lets two conditional writes of one object both win."""
    names = [f"{server}.port{suffix}" for server in ("s3", "master", "volume", "filer") for suffix in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [install(SEAWEEDFS) / "bin" / "weed", "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-master.raftHashicorp"]
    command += ["-s3.port.iceberg=0", *(f"-{name}={port}" for name, port in ports.items())]
    keys = {"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up"}
    with running(command, ports["s3.port"], folder, env=environment(keys)), ExitStack() as stack:
        others = None
        if "dynamodb_table" in locks:
            (folder / "moto").mkdir()
            others = stack.enter_context(moto(folder / "moto"))
        place_of = s3_at(f"http://127.0.0.1:{ports['s3.port']}", others)
        yield lambda name: place_of(name).but(**locks)


@contextmanager
def gcs(folder):
    with serving(handler_of(GoogleStorage())) as url:
        arguments = {"bucket": "states", "access_token": "made-up", "storage_custom_endpoint": f"{url}/storage/v1/"}
        yield lambda name: Place("gcs", arguments | {"prefix": name}, {})


@contextmanager
def azurerm(folder, *, is_secure=True):
    """OpenTofu reaches it only if it is secure."""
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
    (port,), key, (certificate, private_key) = free_ports(), "bWFkZXVw", localhost_certificate(folder)
    command = [home / "node_modules" / ".bin" / "azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", port]
    command += ["--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry", "--silent"]
    command += ["--cert", certificate, "--key", private_key] if is_secure else []
    # OpenTofu puts "ACCOUNT.blob." before this suffix. The @ makes that a URL's user, so no host name is looked up.
    cloud = {"suffixes": {"storage": f"azurite@127.0.0.1:{port}/acct"}, "authentication": {"audiences": ["none"]}}
    with (
        running(command, port, folder, env=environment(path, {"AZURITE_ACCOUNTS": f"acct:{key}"})),
        serving_tls(handler_of(lambda *_: (200, cloud)), certificate, private_key) as metadata_host,
    ):
        url = f"{'https' if is_secure else 'http'}://127.0.0.1:{port}/acct"
        account = {"account_name": "acct", "account_key": key}
        with ContainerClient(url, "states", account, connection_verify=str(certificate)) as container:
            container.create_container()
        arguments = {"storage_account_name": "acct", "container_name": "states", "access_key": key}
        environ = {"HCLK8S_AZURE_ENDPOINT": url, "ARM_METADATA_HOST": metadata_host, "SSL_CERT_FILE": str(certificate)}
        yield lambda name: Place("azurerm", arguments | {"key": f"{name}.tfstate"}, environ)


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


def _http(address):
    locking = {
        "lock_address": f"{address}/lock",
        "unlock_address": f"{address}/lock",
        "lock_method": "POST",
        "unlock_method": "DELETE",
    }
    return Place("http", {"address": address, "username": "ci", "password": "made-up", **locking}, {})


@contextmanager
def gitlab(folder):
    with serving(handler_of(GitLab())) as url:
        yield lambda name: _http(f"{url}/api/v4/projects/1/terraform/state/{name}")


@contextmanager
def http(folder):
    with serving(handler_of(GitLab(is_strict=False))) as url:
        yield lambda name: _http(f"{url}/{name}")


SERVERS = {
    **{name: partial(s3, locks=locks) for name, locks in S3_LOCKS.items()},
    **{each.__name__: each for each in (gcs, azurerm, pg, gitlab, http)},
}


@contextmanager
def places_on_demand(new_folder):
    """Gives a function from a name in SERVERS to a new state's place. The kinds of s3 share one server."""
    with ExitStack() as stack:

        @cache
        def started(server):
            return stack.enter_context(SERVERS[server](new_folder(server)))

        def new_place(server):
            name = f"s{uuid.uuid4().hex[:10]}"
            if server in S3_LOCKS:
                return started("s3-both")(name).but(**dict.fromkeys(S3_LOCKS["s3-both"]) | S3_LOCKS[server])
            return started(server)(name)

        yield new_place
