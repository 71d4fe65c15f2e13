"""The arguments of each shared backend, and the variables that stand in for them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, ListType, MapType, Type


class Argument(NamedTuple):
    type: Type
    #: The first of these that is set gives the value, unless the block does.
    variables: tuple[str, ...] = ()


def _plain(wanted: Type, names: str) -> dict[str, Argument]:
    return dict.fromkeys(names.split(), Argument(wanted))


def _prefixed(wanted: Type, names: str, *prefixes: str) -> dict[str, Argument]:
    return {name: Argument(wanted, tuple(prefix + name.upper() for prefix in prefixes)) for name in names.split()}


_TEXTS, _TEXT_MAP = ListType(STRING), MapType(STRING)
_CLOUD = _plain(STRING, "hostname organization token")

ARGUMENTS: Mapping[str, Mapping[str, Argument]] = {
    "s3": {
        **_plain(STRING, "bucket key workspace_key_prefix dynamodb_table acl kms_key_id access_key secret_key token"),
        **_plain(STRING, "profile shared_credentials_file role_arn session_name external_id assume_role_policy"),
        **_plain(STRING, "http_proxy https_proxy no_proxy sts_region iam_endpoint"),
        **_plain(STRING, "ec2_metadata_service_endpoint_mode"),
        **_plain(BOOL, "encrypt use_lockfile use_path_style force_path_style insecure use_legacy_workflow"),
        **_plain(BOOL, "use_dualstack_endpoint use_fips_endpoint skip_s3_checksum skip_credentials_validation"),
        **_plain(BOOL, "skip_region_validation skip_requesting_account_id skip_metadata_api_check"),
        **_plain(NUMBER, "max_retries assume_role_duration_seconds"),
        **_plain(_TEXTS, "shared_credentials_files allowed_account_ids forbidden_account_ids"),
        **_plain(_TEXTS, "assume_role_policy_arns assume_role_transitive_tag_keys"),
        **_plain(_TEXT_MAP, "endpoints state_tags lock_tags assume_role_tags"),
        **_plain(ANY, "assume_role assume_role_with_web_identity"),
        "region": Argument(STRING, ("AWS_REGION", "AWS_DEFAULT_REGION")),
        "endpoint": Argument(STRING, ("AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT")),
        "dynamodb_endpoint": Argument(STRING, ("AWS_ENDPOINT_URL_DYNAMODB", "AWS_DYNAMODB_ENDPOINT")),
        "sts_endpoint": Argument(STRING, ("AWS_ENDPOINT_URL_STS", "AWS_STS_ENDPOINT")),
        "ec2_metadata_service_endpoint": Argument(STRING, ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_URL")),
        "shared_config_files": Argument(_TEXTS, ("AWS_SHARED_CONFIG_FILE",)),
        "retry_mode": Argument(STRING, ("AWS_RETRY_MODE",)),
        "sse_customer_key": Argument(STRING, ("AWS_SSE_CUSTOMER_KEY",)),
        "custom_ca_bundle": Argument(STRING, ("AWS_CA_BUNDLE",)),
    },
    "gcs": {
        **_plain(STRING, "bucket prefix"),
        **_plain(_TEXTS, "impersonate_service_account_delegates"),
        **_prefixed(
            STRING, "credentials impersonate_service_account storage_custom_endpoint", "GOOGLE_BACKEND_", "GOOGLE_"
        ),
        **_prefixed(STRING, "encryption_key kms_encryption_key", "GOOGLE_"),
        **_prefixed(STRING, "access_token", "GOOGLE_OAUTH_"),
        **_prefixed(STRING, "universe_domain", "GOOGLE_BACKEND_"),
    },
    "azurerm": {
        **_plain(STRING, "storage_account_name container_name key resource_group_name endpoint"),
        **_plain(STRING, "ado_service_connection_id"),
        **_plain(BOOL, "use_microsoft_graph"),
        **_prefixed(NUMBER, "timeout_seconds", "ARM_"),
        **_prefixed(STRING, "msi_endpoint", "ARM_"),
        "lookup_blob_endpoint": Argument(BOOL, ("ARM_USE_DNS_ZONE_ENDPOINT",)),
        **_prefixed(STRING, "environment subscription_id tenant_id client_id client_id_file_path access_key", "ARM_"),
        **_prefixed(STRING, "client_certificate client_certificate_path client_certificate_password", "ARM_"),
        **_prefixed(STRING, "sas_token client_secret client_secret_file_path oidc_token oidc_token_file_path", "ARM_"),
        **_prefixed(BOOL, "snapshot use_oidc use_msi use_aks_workload_identity use_cli", "ARM_"),
        "metadata_host": Argument(STRING, ("ARM_METADATA_HOST", "ARM_METADATA_HOSTNAME")),
        "use_azuread_auth": Argument(BOOL, ("ARM_USE_AZUREAD",)),
        "oidc_request_url": Argument(
            STRING, ("ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI")
        ),
        "oidc_request_token": Argument(
            STRING, ("ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN")
        ),
        "ado_pipeline_service_connection_id": Argument(
            STRING,
            (
                "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
                "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
                "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
            ),
        ),
        "customer_provided_key": Argument(STRING, ("ARM_CUSTOMER_PROVIDED_KEY",)),
        # OpenTofu reads the misspelt name.
        "encryption_scope": Argument(STRING, ("ARM_ENCRYPTION_SCOPE", "ARM_ENCYRPTION_SCOPE")),
    },
    "pg": {
        **_prefixed(STRING, "conn_str schema_name table_name index_name", "PG_"),
        **_prefixed(BOOL, "skip_schema_creation skip_table_creation skip_index_creation", "PG_"),
    },
    "http": {
        **_prefixed(STRING, "address update_method lock_address lock_method unlock_address unlock_method", "TF_HTTP_"),
        **_prefixed(STRING, "username password client_ca_certificate_pem", "TF_HTTP_"),
        **_prefixed(STRING, "client_certificate_pem client_private_key_pem", "TF_HTTP_"),
        **_prefixed(NUMBER, "retry_max retry_wait_min retry_wait_max", "TF_HTTP_"),
        "skip_cert_verification": Argument(BOOL),
        "headers": Argument(_TEXT_MAP),
    },
    "remote": _CLOUD,
    "cloud": _CLOUD | _prefixed(STRING, "hostname organization", "TF_CLOUD_"),
}
READ_ONLY = ("remote", "cloud")
#: The arguments of s3 that the key provider aws_kms has too.
AWS_LOGIN = frozenset(
    """region sts_region profile access_key secret_key token shared_config_files shared_credentials_files assume_role
    assume_role_with_web_identity allowed_account_ids forbidden_account_ids max_retries retry_mode http_proxy
    https_proxy no_proxy insecure custom_ca_bundle use_dualstack_endpoint use_fips_endpoint skip_metadata_api_check
    ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode skip_credentials_validation
    skip_requesting_account_id""".split()  # noqa: SIM905
)
#: Arguments of which only one could be obeyed.
_CONFLICTS = {
    "s3": [
        ("kms_key_id", "sse_customer_key"),
        ("shared_credentials_file", "shared_credentials_files"),
        ("assume_role", "role_arn"),
    ],
    "gcs": [("encryption_key", "kms_encryption_key")],
    "azurerm": [("customer_provided_key", "encryption_scope")],
}


def with_variables(backend_type: str, arguments: Mapping[str, Any], environ: Mapping[str, str]) -> dict[str, Any]:
    found = {name: value for name, value in arguments.items() if value is not None}
    for name, (wanted, variables) in ARGUMENTS[backend_type].items():
        if found.get(name, "") == "" and (variable := next(filter(environ.get, variables), None)):
            text = environ[variable].lower() if wanted is BOOL else environ[variable]
            try:
                found[name] = [text] if wanted is _TEXTS else to_plain(convert(text, wanted))
            except ConversionError as failure:
                raise error(f"Invalid {variable}", f"Its value does not fit: {failure.message}.") from None
    for pair in _CONFLICTS.get(backend_type, ()):
        if all(map(found.get, pair)):
            detail = f"The {backend_type} backend takes {' or '.join(pair)}, and its block or variables give both."
            raise error("Conflicting backend arguments", detail)
    return found
