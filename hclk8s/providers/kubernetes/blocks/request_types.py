"""The resource types that ask the cluster for something once, and keep no object."""

TOKEN_TYPES = frozenset({"kubernetes_token_request_v1"})
REQUEST_TYPES = TOKEN_TYPES | {"kubernetes_certificate_signing_request", "kubernetes_certificate_signing_request_v1"}
