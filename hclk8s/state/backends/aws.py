"""Clients of AWS, with the credentials and endpoints that an s3 backend's arguments give."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.credentials import DeferredRefreshableCredentials

from hclk8s.base.times import SECOND, nanoseconds_in
from hclk8s.state.backends.service import ATTEMPTS, CONNECT_SECONDS, PARALLEL_REQUESTS, READ_SECONDS, Refused

_OLD_ROLE_ARGUMENTS = {
    **{name: name for name in ("role_arn", "session_name", "external_id")},
    **{f"assume_role_{name}": name for name in ("policy", "policy_arns", "tags", "transitive_tag_keys")},
}


class Aws:
    def __init__(self, arguments: Mapping[str, Any], folder: Path) -> None:
        self._arguments, self._folder = arguments, folder
        self._session = self._first_session()
        if identity := arguments.get("assume_role_with_web_identity"):
            self._assume("assume_role_with_web_identity", lambda: _role(identity) | self._web_identity(identity))
        role = {new: arguments[old] for old, new in _OLD_ROLE_ARGUMENTS.items() if old in arguments}
        if seconds := arguments.get("assume_role_duration_seconds"):
            role["duration"] = f"{seconds}s"
        if (role := arguments.get("assume_role") or role).get("role_arn"):
            self._assume("assume_role", lambda: _role(role))
        allowed, forbidden = arguments.get("allowed_account_ids"), arguments.get("forbidden_account_ids")
        if allowed or forbidden:
            account = self.client("sts").get_caller_identity()["Account"]
            if account in (forbidden or ()) or account not in (allowed or [account]):
                raise Refused(f"the block does not allow account {account}")

    def _first_session(self) -> Any:
        given = self._arguments
        session = botocore.session.Session(profile=given.get("profile") or None)
        for variable, paths in (
            ("config_file", given.get("shared_config_files")),
            ("credentials_file", given.get("shared_credentials_files") or [given.get("shared_credentials_file")]),
        ):
            if paths and paths[0]:
                session.set_config_variable(variable, str(self._path(paths[0])))
        if given.get("access_key"):
            session.set_credentials(given["access_key"], given.get("secret_key"), given.get("token"))
        if given.get("skip_metadata_api_check"):
            session.get_component("credential_provider").remove("iam-role")
        return session

    def _assume(self, operation: str, parameters: Callable[[], dict[str, Any]]) -> None:
        """A role's credentials expire, and a long apply outlasts them."""
        call = getattr(self.client("sts", signed=operation == "assume_role"), operation)

        def fetch() -> dict[str, str]:
            got = call(**parameters())["Credentials"]
            keys = {"access_key": got["AccessKeyId"], "secret_key": got["SecretAccessKey"]}
            return keys | {"token": got["SessionToken"], "expiry_time": got["Expiration"].isoformat()}

        self._session = self._first_session()
        self._session._credentials = DeferredRefreshableCredentials(fetch, operation)

    def _web_identity(self, identity: Mapping[str, Any]) -> dict[str, str]:
        path = identity.get("web_identity_token_file") or os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE", "")
        return {"WebIdentityToken": identity.get("web_identity_token") or self._path(path).read_text().strip()}

    def client(self, service: str, *, signed: bool = True) -> Any:
        given = self._arguments
        old_name = "endpoint" if service == "s3" else f"{service}_endpoint"
        endpoint = given.get("endpoints", {}).get(service) or given.get(old_name)
        is_path_style = given.get("use_path_style") or given.get("force_path_style")
        config = Config(
            signature_version=None if signed else botocore.UNSIGNED,
            connect_timeout=CONNECT_SECONDS,
            read_timeout=READ_SECONDS,
            max_pool_connections=PARALLEL_REQUESTS,
            retries={"mode": "standard", "total_max_attempts": int(given.get("max_retries", ATTEMPTS - 1)) + 1},
            s3={"addressing_style": "path" if is_path_style else "auto"},
            proxies={name: given[f"{name}_proxy"] for name in ("http", "https") if given.get(f"{name}_proxy")} or None,
            use_dualstack_endpoint=given.get("use_dualstack_endpoint"),
            use_fips_endpoint=given.get("use_fips_endpoint"),
            # Many compatible stores refuse the SDK's own checksums. A write names the one that Terraform sends.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        verify: str | bool | None = (
            str(self._path(given["custom_ca_bundle"])) if given.get("custom_ca_bundle") else None
        )
        if given.get("insecure"):
            verify = False
            warnings.filterwarnings("ignore", "Unverified HTTPS request")
        client = self._session.create_client(
            service,
            region_name=(service == "sts" and given.get("sts_region")) or given.get("region"),
            endpoint_url=endpoint and (endpoint if "://" in endpoint else f"https://{endpoint}"),
            verify=verify,
            config=config,
        )
        # Waiting for leave to send a small body would double each write's time.
        client.meta.events.register("before-sign.s3.PutObject", _without_expect)
        return client

    def _path(self, text: str) -> Path:
        return self._folder / os.path.expanduser(text)


def _without_expect(request: Any, **_: object) -> None:
    del request.headers["Expect"]


def _role(role: Mapping[str, Any]) -> dict[str, Any]:
    parameters = {
        "RoleArn": role.get("role_arn") or os.environ.get("AWS_ROLE_ARN"),
        "RoleSessionName": role.get("session_name") or "hclk8s",
        "ExternalId": role.get("external_id"),
        "SourceIdentity": role.get("source_identity"),
        "DurationSeconds": (nanoseconds_in(role.get("duration") or "") or 0) // SECOND,
        "Policy": role.get("policy"),
        "PolicyArns": [{"arn": each} for each in role.get("policy_arns") or ()],
        "Tags": [{"Key": key, "Value": value} for key, value in (role.get("tags") or {}).items()],
        "TransitiveTagKeys": role.get("transitive_tag_keys"),
    }
    return {name: value for name, value in parameters.items() if value}
