"""Real servers on loopback, each in a process of its own."""

import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import ThreadingHTTPServer
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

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


def localhost_certificate(folder):
    """The files of a certificate for 127.0.0.1 that signs itself, and of its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = builder.add_extension(addresses, critical=False).sign(key, hashes.SHA256())
    (folder / "server.crt").write_bytes(certificate.public_bytes(Encoding.PEM))
    (folder / "server.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return folder / "server.crt", folder / "server.key"


def serving_tls(handler, certificate, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return serving_https(handler, context)


@contextmanager
def serving_https(handler, context):
    """Gives the host and port of a server with that handler class and TLS context."""
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Quiet", (handler,), {"log_message": lambda *_: None})) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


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
