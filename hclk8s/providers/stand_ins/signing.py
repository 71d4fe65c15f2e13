"""Answering a certificate request that nobody in the sandbox would approve or sign."""

import base64

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import CONFIG_MAP
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.refusals import explained


def is_left_unsigned(declaration: Declaration) -> bool:
    request = declaration.desired.object
    is_ours = str(dig(request, "spec", "signerName")).startswith("kubernetes.io/")
    return request["kind"] == "CertificateSigningRequest" and not (is_ours and declaration.desired.auto_approve)


def signed(declaration: Declaration, pretences: set[Pretence], cluster: Cluster) -> ApiObject:
    """The server checks the request. The certificate is the sandbox's own, which whatever reads it can parse."""
    assert declaration.kind
    try:
        request = cluster.create(declaration.kind, declaration.desired.object, namespace="", dry_run=True)
    except ApiError as refusal:
        raise explained(refusal, declaration) from None
    authority = dig(cluster.get(CONFIG_MAP, "kube-system", "kube-root-ca.crt"), "data", "ca.crt") or ""
    pretences.add(Pretence(Pretended.SUPPLIED, f"The certificate of {declaration.address}", "in place of its signer"))
    return request | {"status": {"certificate": base64.b64encode(authority.encode()).decode()}}
