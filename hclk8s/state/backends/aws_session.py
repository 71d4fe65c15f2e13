"""A session of AWS's SDK that finds its profiles, endpoints and proxies as Terraform does."""

import configparser
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import botocore.session
from botocore.config import Config

from hclk8s.state.backends.service import ATTEMPTS, CONNECT_SECONDS, PARALLEL_REQUESTS, READ_SECONDS, Refused

#: Terraform never reaches these through a proxy.
_LOOPBACK = "localhost,127.0.0.0/8,::1"


class Session(botocore.session.Session):  # type: ignore[misc]
    """The arguments hold for every client, also for those that the SDK makes for a profile's role or for SSO."""

    def __init__(self, given: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(profile=given.get("profile") or None)
        self._given, self._folder, self._environ = given, folder, environ
        if not given.get("profile") and environ.get("AWS_PROFILE"):  # The SDK would prefer AWS_DEFAULT_PROFILE.
            self.get_component("config_store").set_config_variable("profile", environ["AWS_PROFILE"])
        for name in ("ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode"):
            if given.get(name):
                self.set_config_variable(name, given[name])

    def log_in(self) -> None:
        """Read the profiles, and find the first credentials unless a web identity replaces them."""
        given, environ = self._given, self._environ
        with ExitStack() as stack:
            for variable, paths in (
                ("config_file", given.get("shared_config_files")),
                ("credentials_file", given.get("shared_credentials_files") or [given.get("shared_credentials_file")]),
            ):
                # Terraform holds the paths in a set, so they count in alphabetical order.
                if found := [self.path(each) for each in sorted(filter(None, paths or ()))]:
                    self.set_config_variable(variable, str(stack.enter_context(_as_one_file(found))))
            self.get_scoped_config()
            if given.get("access_key"):
                self.set_credentials(given["access_key"], given.get("secret_key"), given.get("token"))
            elif not given.get("profile") and (keys := _keys_in(environ)):
                self.set_credentials(*keys, environ.get("AWS_SESSION_TOKEN"))
            elif not given.get("assume_role_with_web_identity"):
                if given.get("skip_metadata_api_check"):
                    self.get_component("credential_provider").remove("iam-role")
                self.get_credentials()

    def create_client(self, service_name: str, region_name: str | None = None, **options: Any) -> Any:
        given = self._given
        old_name = "endpoint" if service_name == "s3" else f"{service_name}_endpoint"
        if endpoint := (given.get("endpoints") or {}).get(service_name) or given.get(old_name):
            options["endpoint_url"] = endpoint if "://" in endpoint else f"https://{endpoint}"
        if given.get("insecure"):
            options["verify"] = False
            warnings.filterwarnings("ignore", "Unverified HTTPS request")
        elif given.get("custom_ca_bundle"):
            options["verify"] = str(self.path(given["custom_ca_bundle"]))
        config = self._client_settings().merge(options.pop("config", None) or Config())
        region = (service_name == "sts" and given.get("sts_region")) or region_name or config.region_name
        client = super().create_client(service_name, region or given.get("region"), config=config, **options)
        # The SDK chooses once for a client, by the variables alone, and a bucket has a host name of its own.
        client._endpoint.http_session._proxy_config.proxy_url_for = lambda url: proxy_for(url, given, self._environ)
        return client

    def _client_settings(self) -> Any:
        given = self._given
        if (mode := given.get("retry_mode") or "standard") not in ("standard", "adaptive", "legacy"):
            raise Refused("its retry_mode must be standard or adaptive")
        return Config(
            connect_timeout=CONNECT_SECONDS,
            read_timeout=READ_SECONDS,
            max_pool_connections=PARALLEL_REQUESTS,
            retries={"mode": mode, "total_max_attempts": int(given.get("max_retries", ATTEMPTS - 1)) + 1},
            s3={"addressing_style": "path" if given.get("use_path_style", given.get("force_path_style")) else "auto"},
            use_dualstack_endpoint=given.get("use_dualstack_endpoint"),
            use_fips_endpoint=given.get("use_fips_endpoint"),
            # Many compatible stores refuse the SDK's own checksums. A write names the one that Terraform sends.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )

    def path(self, text: str) -> Path:
        return self._folder / os.path.expanduser(text)


def proxy_for(url: str, given: Mapping[str, Any], environ: Mapping[str, str]) -> str | None:
    """Each argument beats its variable. As in Terraform, the argument `http_proxy` also serves for HTTPS."""

    def setting(name: str) -> str:
        return str(given.get(name) or environ.get(name.upper()) or environ.get(name, ""))

    address = urlsplit(url)
    if not (proxy := setting(f"{address.scheme}_proxy") or given.get("http_proxy")):
        return None
    from hclk8s.cluster.route import is_exempt

    port = address.port or (443 if address.scheme == "https" else 80)
    if is_exempt(address.hostname or "", port, f"{setting('no_proxy')},{_LOOPBACK}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _keys_in(environ: Mapping[str, str]) -> tuple[str, str] | None:
    """The SDK lacks the second name of each variable, and would go on to some other account's credentials."""
    key = environ.get("AWS_ACCESS_KEY_ID") or environ.get("AWS_ACCESS_KEY")
    secret = environ.get("AWS_SECRET_ACCESS_KEY") or environ.get("AWS_SECRET_KEY")
    return (key, secret) if key and secret else None


@contextmanager
def _as_one_file(paths: list[Path]) -> Iterator[Path]:
    """The SDK reads only one file of each kind. A later file's settings win, and a missing file is passed over."""
    if len(paths) == 1:
        yield paths[0]
        return
    merged = configparser.RawConfigParser()
    try:
        merged.read(paths, "utf-8-sig")
    except configparser.Error as failure:  # Its message quotes the line, which may have a key.
        raise Refused(f"{getattr(failure, 'source', 'a shared file')} is not a file of profiles") from None
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        merged.write(file)
        file.flush()
        yield Path(file.name)
