import gzip
import random

import pytest

from pinnace.endpoints.proxy.links import Links
from pinnace.endpoints.proxy.targets import check_address
from pinnace.meta.errors import ApiError
from pinnace.transport.http import Response

LINKS = Links("/proxy", ("pod:80",))
HTML = ("content-type", "text/html; charset=utf-8")


async def rewritten(page, *headers):
    return (await LINKS.rewrite(Response(200, [HTML, *headers], page))).body


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<A class=x HREF = '/a?b&amp;c#d'>é</A>", '<A class=x HREF="/proxy/a?b&amp;c#d">é</A>'),
        ('<img alt="a>b" src=http://pod:80/i>', '<img alt="a>b" src="/proxy/i">'),
        ("<script src=/s><a href=/x></script>", '<script src="/proxy/s"><a href=/x></script>'),
        ("<p title=it's><a href=/x>", """<p title=it's><a href="/proxy/x">"""),
        ("<a href=near><a href=//other/x><a href=/proxy/x><a href=//[>", None),
        ("<!-- <a href=/x> --><p href=/x> href=/x", None),
    ],
)  # fmt: skip
async def test_only_links_to_the_back_ends_root_are_changed(page, expected):
    assert await rewritten(page.encode()) == (expected or page).encode()


async def test_a_redirect_leads_back_through_the_proxy():
    answer = await LINKS.rewrite(Response(302, [("location", "http://pod:80/login?next=/")]))
    assert answer.headers == [("location", "/proxy/login?next=/")]


async def test_a_compressed_page_is_read_up_to_a_limit():
    encoding = ("content-encoding", "gzip")
    assert await rewritten(gzip.compress(b"<a href=/>"), encoding) == b'<a href="/proxy/">'
    for content in (gzip.compress(bytes(20_000_000)), b"not gzip"):
        with pytest.raises(ApiError, match="the page"):
            await rewritten(content, encoding)


async def test_a_page_with_no_link_to_change_keeps_every_byte():
    chance = random.Random(0)
    parts = [
        b"<a",
        b"<script",
        b"<!--",
        b"-->",
        b">",
        b" ",
        b"href",
        b"=",
        b'"',
        b"'",
        b"\xff",
        b"\0",
    ]
    for _ in range(300):
        page = b"".join(chance.choices(parts, k=30))
        assert await rewritten(page) == page


def test_only_addresses_of_other_machines_may_be_proxied_to():
    """The check alone: nothing here is dialled."""
    for address in ("10.1.2.3", "192.0.2.7", "2001:db8::1", "fd00::1"):
        check_address(address)
    for address in (
        "", "name", "0.0.0.0", "::", "127.9.9.9", "::1", "::ffff:127.0.0.1", "169.254.0.9",
        "::ffff:169.254.0.9", "fe80::1", "fe80::1%lo", "224.0.0.1", "ff02::1", "255.255.255.255",
    ):  # fmt: skip
        with pytest.raises(ApiError, match="address not allowed"):
            check_address(address)
