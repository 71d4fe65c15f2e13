"""The redactor by itself: what it finds, and what it leaves."""

import base64
import json
from urllib.parse import quote, quote_plus

import pytest

from hclk8s.base.redaction import MASK, Redactor, Secrecy
from hclk8s.engine.model.redacting import without_copies
from hclk8s.hcl.values import Marked, sensitive
from hclk8s.providers.helm.values import secret_values

SECRET = 'p<ss "wörd"\\&/\a1'


def knowing(*texts, secrecy=Secrecy.SECRET_DATA):
    redactor = Redactor()
    redactor.learn(texts, secrecy)
    return redactor


@pytest.mark.parametrize(
    "spelling",
    [
        SECRET,
        SECRET.upper(),
        json.dumps(SECRET)[1:-1],
        'p\\u003css \\"wörd\\"\\\\\\u0026/\\u00071',  # Go's encoding/json
        'p<ss \\"wörd\\"\\\\&/\\a1',  # Go's %q
        'p\\\\u003css \\\\\\"wörd\\\\\\"\\\\\\\\\\\\u0026/\\\\u00071',  # the one within the other
        quote(SECRET),
        quote_plus(SECRET),
        base64.b64encode(SECRET.encode()).decode(),
    ],
)
def test_each_spelling_is_masked_and_the_text_around_it_stays(spelling):
    assert knowing(SECRET).scrub(f"not{spelling}, sorry") == f"not{MASK}, sorry"


@pytest.mark.parametrize("before", ["", "u", "u:"])
def test_base64_is_found_at_any_offset(before):
    scrubbed = knowing(SECRET).scrub(base64.b64encode(f"{before}{SECRET}@host".encode()).decode())
    assert MASK in scrubbed
    assert len(scrubbed.replace(MASK, "")) <= 13


@pytest.mark.parametrize("text", ["true", "admin", "default", "postgres", "5432", "1", "monitoring", "orders"])
def test_an_ordinary_word_or_a_name_is_left(text):
    redactor = knowing(text)
    redactor.learn_names(["monitoring", "orders-api"])
    message = f'a.b["{text}"] in {text}/web: {{"{text}": 1}} is not {text}'
    assert (redactor.scrub(message), redactor.reveals(message)) == (message, set())


@pytest.mark.parametrize(
    ("secret", "message", "expected"),
    [
        ("admin", 'Invalid value: "admin": no', 'Invalid value: "*": no'),
        ("70000", "Invalid value: 70000: no", "Invalid value: *: no"),
        ("ab", 'key "ab" has no value, about', 'key "*" has no value, about'),
        ("tiger", "shop:tiger@db, not tigers", "shop:*@db, not tigers"),
        ("a: 1\npassword: swordfish\n", "    password: swordfish", "    *"),
    ],
)
def test_a_short_secret_or_a_line_is_masked_where_a_message_quotes_it(secret, message, expected):
    redactor = knowing(secret)
    assert (redactor.scrub(message), redactor.reveals(message)) == (expected.replace("*", MASK), set())


def test_a_value_holds_a_copy_of_several_lines_only_if_it_has_them_all():
    redactor = knowing("first of the key\nsecond of the key\n")
    assert redactor.without_copies("key: |\n  first of the key\n  second of the key") == f"key: |\n  {MASK}\n  {MASK}"
    assert redactor.reveals("second of the key") == set()


def test_overlapping_secrets_leave_nothing_and_a_mask_stays_as_it_is():
    redactor = knowing("salted-caramel", "caramel-fudge", "sensitive", "value")
    assert redactor.scrub(redactor.scrub("a salted-caramel-fudge b")) == f"a {MASK} b"


@pytest.mark.parametrize(
    ("secrecy", "is_released", "is_revealed"),
    [
        (Secrecy.DERIVED, False, False),
        (Secrecy.SENSITIVE, False, True),
        (Secrecy.SENSITIVE, True, False),
        (Secrecy.SECRET_DATA, True, True),
    ],
)
def test_which_secrets_are_looked_for_in_values(secrecy, is_released, is_revealed):
    redactor = knowing("hunter2", secrecy=secrecy)
    redactor.release(["hunter2"] if is_released else [])
    assert (bool(redactor.reveals("a:hunter2@b")), redactor.scrub("hunter2")) == (is_revealed, MASK)


def test_nothing_is_read_until_there_is_text_to_search():
    redactor, texts = Redactor(), iter(["swordfish"])
    redactor.learn(texts)
    redactor.scrub("")
    assert list(texts) == ["swordfish"]


def test_a_difference_keeps_its_text_and_still_shows_that_a_secret_changes():
    redactor = knowing("swordfish1", "swordfish2", "selector")
    same = without_copies({"selector": "a swordfish1"}, {"selector": "b swordfish1"}, redactor)
    assert same == ({"selector": f"a {MASK}"}, {"selector": f"b {MASK}"})
    before, after = without_copies({"url": "a swordfish1"}, {"url": "a swordfish2"}, redactor)
    assert (type(before["url"]), type(after["url"]), before == after) == (Marked, Marked, False)


@pytest.mark.parametrize(
    ("value", "pieces"),
    [
        ("salted,burnt", {"salted", "burnt"}),
        ("{salted,burnt}", {"salted", "burnt"}),
        ("salted,burnt.almond[first]=a.b", {"salted", "burnt", "almond", "first", "a.b"}),
        (r"salted\,burnt\\", {"salted,burnt\\"}),
    ],
)
def test_the_pieces_that_helm_cuts_a_value_into(value, pieces):
    assert {value, *pieces} <= set(secret_values({"set": [{"name": "a", "value": sensitive(value)}]}))
    assert list(secret_values({"set": [{"name": "a", "value": value}]})) == []
