"""Clients of AWS, with the credentials and endpoints that an s3 backend's arguments give."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import botocore
from botocore.config import Config
from botocore.credentials import DeferredRefreshableCredentials

from hclk8s.base.times import SECOND, nanoseconds_in
from hclk8s.state.backends.aws_session import Session
from hclk8s.state.backends.service import Refused

_OLD_ROLE_ARGUMENTS = {
    **{name: name for name in ("role_arn", "session_name", "external_id")},
    **{f"assume_role_{name}": name for name in ("policy", "policy_arns", "tags", "transitive_tag_keys")},
}


class Aws:
    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        self._session = Session(arguments, folder, environ)
        self._session.log_in()
        if identity := arguments.get("assume_role_with_web_identity"):
            self._assume("assume_role_with_web_identity", lambda: self._web_identity(identity, environ))
        role = {new: arguments[old] for old, new in _OLD_ROLE_ARGUMENTS.items() if old in arguments}
        if seconds := arguments.get("assume_role_duration_seconds"):
            role["duration"] = f"{seconds}s"
        if arguments.get("assume_role") or role.get("role_arn"):
            role = arguments.get("assume_role") or role
            self._assume("assume_role", lambda: _role(role))
        allowed, forbidden = arguments.get("allowed_account_ids"), arguments.get("forbidden_account_ids")
        if allowed or forbidden:
            account = self.client("sts").get_caller_identity()["Account"]
            if account in (forbidden or ()) or account not in (allowed or [account]):
                raise Refused(f"the block does not allow account {account}")

    def _assume(self, operation: str, parameters: Callable[[], dict[str, Any]]) -> None:
        """A role's credentials expire, and a long apply outlasts them."""
        call = getattr(self.client("sts", signed=operation == "assume_role"), operation)

        def fetch() -> dict[str, str]:
            got = call(**parameters())["Credentials"]
            keys = {"access_key": got["AccessKeyId"], "secret_key": got["SecretAccessKey"]}
            return keys | {"token": got["SessionToken"], "expiry_time": got["Expiration"].isoformat()}

        self._session._credentials = DeferredRefreshableCredentials(fetch, operation)

    def _web_identity(self, identity: Mapping[str, Any], environ: Mapping[str, str]) -> dict[str, Any]:
        given = {name: environ.get(f"AWS_{name.upper()}") for name in ("role_arn", "web_identity_token_file")}
        given["session_name"] = environ.get("AWS_ROLE_SESSION_NAME")
        if not identity.get("web_identity_token_file"):
            given["web_identity_token"] = environ.get("AWS_WEB_IDENTITY_TOKEN")
        given |= {name: value for name, value in identity.items() if value}
        if not (token := given.get("web_identity_token")):
            if not (path := given["web_identity_token_file"]):
                raise Refused("assume_role_with_web_identity needs web_identity_token or web_identity_token_file")
            token = self._session.path(path).read_text("utf-8-sig").strip()
        return _role(given) | {"WebIdentityToken": token}

    def client(self, service: str, *, signed: bool = True) -> Any:
        config = None if signed else Config(signature_version=botocore.UNSIGNED)
        client = self._session.create_client(service, config=config)
        # Waiting for leave to send a small body would double each write's time.
        client.meta.events.register("before-sign.s3.PutObject", _without_expect)
        return client


def _without_expect(request: Any, **_: object) -> None:
    del request.headers["Expect"]


def _role(role: Mapping[str, Any]) -> dict[str, Any]:
    if not role.get("role_arn"):
        raise Refused("the role to assume has no role_arn")
    if (duration := nanoseconds_in(role.get("duration") or "0s")) is None:
        raise Refused('the role\'s duration must be like "1h30m"')
    parameters = {
        "RoleArn": role["role_arn"],
        "RoleSessionName": role.get("session_name") or "hclk8s",
        "ExternalId": role.get("external_id"),
        "SourceIdentity": role.get("source_identity"),
        "DurationSeconds": duration // SECOND,
        "Policy": role.get("policy"),
        "PolicyArns": [{"arn": each} for each in role.get("policy_arns") or ()],
        "Tags": [{"Key": key, "Value": value} for key, value in (role.get("tags") or {}).items()],
        "TransitiveTagKeys": role.get("transitive_tag_keys"),
    }
    return {name: value for name, value in parameters.items() if value}
