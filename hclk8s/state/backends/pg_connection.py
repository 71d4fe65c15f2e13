"""From a `conn_str` that is written for Terraform's driver, lib/pq, to the parameters of libpq."""

import configparser
import os
import re
import ssl
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, unquote_plus

from hclk8s.state.backends.service import Refused

_USERS_AUTHORITIES, _USERS_SERVICES = "~/.postgresql/root.crt", "~/.pg_service.conf"
#: They choose only how lib/pq encodes values.
_OF_THE_DRIVER = ("binary_parameters", "disable_prepared_binary_result")
_PAIR = re.compile(r"""(\w[\w.]*)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s\\])*))""")


def parameters_in(text: str) -> dict[str, Any]:
    """lib/pq takes a name that it does not know, such as `search_path`, for a setting of the server's."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import Conninfo

    known, settings = {each.keyword.decode() for each in Conninfo.parse(b"")} | {"ssl", "requiressl"}, {}

    def take_out(name: str, value: str, whole: str) -> str:
        if name in known:
            return whole
        settings[name] = value
        return ""

    if re.match("postgres(ql)?://", text):
        # The password may hold a question mark, and a value an at sign. As in libpq, the login ends before any slash.
        login = re.match(r"\w+://(?:[^@/]*@)?", text)
        if query := re.compile(r"\?(.*)").search(text, login.end() if login else 0):
            pairs = ((*each.partition("=")[::2], each) for each in query[1].split("&"))
            kept = (take_out(unquote(name), unquote_plus(value), whole) for name, value, whole in pairs if whole)
            text = f"{text[: query.start()]}?{'&'.join(filter(None, kept))}"
    else:
        text = _PAIR.sub(
            lambda each: take_out(each[1], re.sub(r"\\(.)", r"\1", each[2] or each[3] or ""), each[0]), text
        )
    try:
        parameters: dict[str, Any] = conninfo_to_dict(text)
    except ProgrammingError:  # Its message quotes the string, password and all.
        raise Refused("its conn_str is not a connection string") from None
    if "sslinline" in settings:
        raise Refused("sslinline is not supported. Put the certificates in files")
    for name, value in settings.items():
        if name not in _OF_THE_DRIVER:
            option = re.sub(r"[\s\\]", r"\\\g<0>", f"{name}={value}")
            parameters["options"] = f"{parameters.get('options', '')} -c {option}".strip()
    return parameters


def tls_defaults(parameters: Mapping[str, Any], environ: Mapping[str, str]) -> dict[str, str]:
    """lib/pq never falls back to plain text, and trusts the system's authorities if given no others.

    On a socket, libpq takes no notice of these.
    """
    if name := parameters.get("service") or environ.get("PGSERVICE"):
        services = configparser.RawConfigParser(strict=False)
        try:
            services.read(environ.get("PGSERVICEFILE") or os.path.expanduser(_USERS_SERVICES), "utf-8-sig")
        except configparser.Error:  # Its message quotes the line.
            raise Refused("the file of its service cannot be read") from None
        if name not in services:
            # It is one of the system's. A default of ours could weaken its demands, and libpq's allows plain text.
            if parameters.get("sslmode"):
                return {}
            raise Refused("its service is not in the user's file. Name the file in PGSERVICEFILE, or give an sslmode")
        parameters = {**services[name], **parameters}
    settings = {"sslmode": str(parameters.get("sslmode") or environ.get("PGSSLMODE") or "require")}
    has_authorities = parameters.get("sslrootcert") or environ.get("PGSSLROOTCERT")
    if settings["sslmode"].startswith("verify") and not (
        has_authorities or os.path.exists(os.path.expanduser(_USERS_AUTHORITIES))
    ):
        settings["sslrootcert"] = environ.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile or "system"
    return settings
