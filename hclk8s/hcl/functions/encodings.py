"""Base64, gzip, character sets, URL escapes and CSV."""

from __future__ import annotations

import base64
import codecs
import re
import string
from collections.abc import Iterator
from io import BytesIO
from urllib.parse import quote_plus, unquote_to_bytes

from hclk8s.hcl.calls import CallError
from hclk8s.hcl.functions.family import Family
from hclk8s.hcl.limits import MAX_STRING_LENGTH, check_elements, check_string_length
from hclk8s.hcl.types import STRING, ObjectType
from hclk8s.hcl.values import ListValue, Value

FAMILY = Family()

_URL_SAFE = f"{string.ascii_letters}{string.digits}-_.~ ".encode()
_BROKEN_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")
_CSV_FIELD = re.compile(r'(?:"((?>(?:[^"]++|"")*))"|([^",\n]*+))(,|\n|\Z)')
# IANA names that Python spells otherwise. It knows the rest as they are.
_CODECS = {"windows-874": "cp874", "ibm00858": "cp858", "ibm01140": "cp1140", "windows-31j": "cp932"}


def from_base64(text: str) -> bytes:
    compact = text.replace("\r", "").replace("\n", "")
    try:
        if len(compact) % 4 == 0 and not compact.endswith("==="):
            return base64.b64decode(compact, validate=True)
    except ValueError:
        pass
    raise CallError("the text is not valid base64", 0)


def to_base64(data: bytes) -> str:
    check_string_length(len(data) * 4 // 3)
    return base64.b64encode(data).decode()


def from_utf8(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise CallError("the result is not valid UTF-8", 0) from None


@FAMILY.define(STRING, returns=STRING)
def base64encode(text: str) -> str:
    return to_base64(text.encode())


@FAMILY.define(STRING, returns=STRING)
def base64decode(text: str) -> str:
    return from_utf8(from_base64(text))


@FAMILY.define(STRING, returns=STRING)
def base64gzip(text: str) -> str:
    from hclk8s.hcl.functions.deflate import gzip

    return to_base64(gzip(text.encode()))


@FAMILY.define(STRING, returns=STRING)
def base64gunzip(text: str) -> str:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=BytesIO(from_base64(text) or b"?")) as stream:
            data = stream.read(MAX_STRING_LENGTH + 1)
    except (OSError, EOFError, zlib.error):
        raise CallError("the data is not valid gzip", 0) from None
    check_string_length(len(data))
    return from_utf8(data)


def _codec(encoding: str) -> str:
    name = encoding.strip().lower()
    for spelling in (_CODECS.get(name, name), name.removeprefix("cs").replace("utf16", "utf-16-")):
        try:
            codec = codecs.lookup(spelling).name
            b"a".decode(codec, "ignore")  # Refuses the codecs that are not character sets.
        except (LookupError, ValueError):
            continue
        if "escape" not in codec and codec != "punycode":
            return codec
    raise CallError("not a supported IANA encoding name", 1, quoting=f'"{encoding}"')


@FAMILY.define(STRING, STRING, returns=STRING)
def textencodebase64(text: str, encoding: str) -> str:
    codec = _codec(encoding)
    if codec == "utf-16":
        text, codec = "\ufeff" + text, "utf-16-be"
    try:
        return to_base64(text.encode(codec))
    except UnicodeError:
        raise CallError("the text has characters that this encoding cannot represent", 0) from None


@FAMILY.define(STRING, STRING, returns=STRING)
def textdecodebase64(source: str, encoding: str) -> str:
    codec, data = _codec(encoding), from_base64(source)
    if codec == "utf-16" and not data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):
        codec = "utf-16-be"
    text = data.decode(codec, "replace")
    if "\ufffd" in text:
        raise CallError("the data has symbols that this encoding does not define", 0)
    return text


@FAMILY.define(STRING, returns=STRING)
def urlencode(text: str) -> str:
    data = text.encode()
    check_string_length(len(data) + 2 * len(data.translate(None, _URL_SAFE)))
    return quote_plus(data)


@FAMILY.define(STRING, returns=STRING)
def urldecode(text: str) -> str:
    if _BROKEN_ESCAPE.search(text):
        raise CallError("a % is not followed by two hexadecimal digits", 0)
    return from_utf8(unquote_to_bytes(text.replace("+", " ")))


@FAMILY.define(STRING)
def csvdecode(text: str) -> Value:
    records = _csv_records(text.replace("\r\n", "\n").removesuffix("\r"))
    header = next(records, None)
    if header is None:
        raise CallError("missing header line", 0)
    if len(set(header)) != len(header):
        raise CallError("two columns have the same name", 0)
    rows = ListValue([], ObjectType(dict.fromkeys(header, STRING)))
    for record in records:
        if len(record) != len(header):
            raise CallError(f"record {len(rows) + 1} does not have as many fields as the header", 0)
        rows.append(dict(zip(header, record, strict=True)))
        check_elements(len(rows) * len(header))
    return rows


def _csv_records(text: str) -> Iterator[list[str]]:
    """RFC 4180 with blank lines skipped. The csv module would let a stray quote pass, which Terraform refuses."""
    record: list[str] = []
    position = 0
    while position < len(text) or record:
        field = _CSV_FIELD.match(text, position)
        if not field:
            line = text.count("\n", 0, position) + 1
            raise CallError(f'CSV parse error on line {line}: a " is stray or missing', 0)
        position = field.end()
        if record or field[0] != "\n":
            record.append(field[2] if field[1] is None else field[1].replace('""', '"'))
            check_elements(len(record))
        if record and field[3] != ",":
            yield record
            record = []
