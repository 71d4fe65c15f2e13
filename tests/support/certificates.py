"""Certificate requests for a sandbox's signer."""

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client"


def certificate_request(common_name):
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
    key = ec.generate_private_key(ec.SECP256R1())
    request = x509.CertificateSigningRequestBuilder().subject_name(subject).sign(key, hashes.SHA256())
    return request.public_bytes(serialization.Encoding.PEM).decode()


def subject_of(certificate):
    return x509.load_pem_x509_certificate(certificate.encode()).subject.rfc4514_string()
