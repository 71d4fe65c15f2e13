"""The sandbox's certificates and tokens, and kubeconfigs that use them."""

import base64
import secrets
from enum import StrEnum
from pathlib import Path

from hclk8s.base.files import replace_file

CONTEXT = "hclk8s-sandbox"


class Credential(StrEnum):
    """File names. A `.pem` of a server holds its key and then its certificate."""

    CA = "ca.crt"
    CA_KEY = "ca.key"
    API_SERVER = "api-server.pem"
    # etcd trusts an authority of its own, since the cluster's signs approved certificate requests.
    ETCD_CA = "etcd-ca.crt"
    ETCD = "etcd.pem"
    SERVICE_ACCOUNT_KEY = "service-accounts.key"
    TOKENS = "tokens.csv"
    ADMIN_TOKEN = "admin.token"


def ensure_credentials(folder: Path) -> bool:
    """Issue a whole new set unless there is one. True if it did."""
    if all((folder / name).exists() for name in Credential):
        return False
    import trustme

    cluster, etcd = (trustme.CA(organization_name=CONTEXT, organization_unit_name=name) for name in ("cluster", "etcd"))
    token = secrets.token_hex(32)
    contents = {
        Credential.CA: cluster.cert_pem.bytes(),
        Credential.CA_KEY: cluster.private_key_pem.bytes(),
        Credential.API_SERVER: cluster.issue_cert("127.0.0.1", "localhost").private_key_and_cert_chain_pem.bytes(),
        Credential.ETCD_CA: etcd.cert_pem.bytes(),
        Credential.ETCD: etcd.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes(),
        Credential.SERVICE_ACCOUNT_KEY: trustme.CA().private_key_pem.bytes(),
        Credential.TOKENS: f"{token},sandbox-admin,sandbox-admin,system:masters\n".encode(),
        Credential.ADMIN_TOKEN: token.encode(),
    }
    folder.mkdir(mode=0o700, exist_ok=True)
    for name, content in contents.items():
        replace_file(folder / name, content)
    return True


def write_kubeconfig(path: Path, server: str, ca: bytes, token: str) -> None:
    import yaml

    cluster = {"server": server, "certificate-authority-data": base64.b64encode(ca).decode()}
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": CONTEXT,
        "contexts": [{"name": CONTEXT, "context": {"cluster": CONTEXT, "user": CONTEXT}}],
        "clusters": [{"name": CONTEXT, "cluster": cluster}],
        "users": [{"name": CONTEXT, "user": {"token": token}}],
    }
    replace_file(path, yaml.safe_dump(document, sort_keys=False).encode(), durable=False)
