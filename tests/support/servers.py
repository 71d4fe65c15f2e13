"""Real servers on loopback, each in a process of its own."""

import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

from tests.support.clusters import eventually


def free_ports(count=1):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in listeners]
    for each in listeners:
        each.close()
    return ports


@contextmanager
def running(command, port, folder, **options):
    """Until the block ends. It begins once something listens on the port."""

    def listens():
        assert process.poll() is None, (folder / "server.log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return True

    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=folder, **options) as process,
    ):
        try:
            eventually(listens)
            yield
        finally:
            process.kill()


@contextmanager
def moto(folder):
    """Gives the address of a stand-in for AWS."""
    (port,) = free_ports()
    with running([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port], port, folder):
        yield f"http://127.0.0.1:{port}"


def aws_provider(url):
    """A provider block that reaches nothing but that address."""
    endpoints = "\n".join(f'{name} = "{url}"' for name in ("s3", "s3control", "sts", "iam", "ec2", "eks"))
    return f"""
terraform {{
  required_providers {{
    aws = {{ source = "hashicorp/aws" }}
  }}
}}
provider "aws" {{
  region                      = "us-east-1"
  access_key                  = "made-up"
  secret_key                  = "made-up"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  s3_use_path_style           = true
  endpoints {{
    {endpoints}
  }}
}}
"""
