"""Points a proxied page's links, and its redirects, back through the proxy."""

import asyncio
import html
import zlib
from urllib.parse import urlsplit

import re2

from pinnace.meta import errors
from pinnace.transport.client import read_at_most
from pinnace.transport.http import Response

_PAGE_BYTES = 16 * 1024 * 1024
_WINDOW_BITS = {"": None, "gzip": 31, "deflate": -15}
_LINKS = {
    "href": "a area base link",
    "src": "audio embed frame iframe img input script source video",
    "action": "form",
    "formaction": "button input",
    "cite": "blockquote del ins q",
    "longdesc": "frame iframe img",
    "usemap": "img input object",
    "codebase": "applet object",
    "background": "body",
    "classid": "object",
    "data": "object",
    "icon": "command",
    "manifest": "html",
    "poster": "video",
    "profile": "head",
}
# The page's end closes anything, so that no match is ever tried twice.
_INSIDE = r"""((?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*)>?"""
# A comment, the start of a script or style and the text inside it, or any other start tag.
_MARKUP = re2.compile(
    rf"(?is)<!--.*?(?:-->|$)|<(script|style){_INSIDE}.*?(?:</script|</style|$)|<([a-z]+){_INSIDE}"
)
_ATTRIBUTE = re2.compile(r"""([^\s=/]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")


class Links:
    def __init__(self, prefix: str, hosts: tuple[str, ...]) -> None:
        """`prefix` is the proxy's own path, and `hosts` are the names that the back end has."""
        self._prefix = prefix
        self._hosts = ("", *hosts)

    async def rewrite(self, answer: Response) -> Response:
        headers = dict(answer.headers)
        encoding = headers.get("content-encoding", "")
        if "location" in headers:
            answer.headers = [
                (k, self._link(v) if k == "location" else v) for k, v in answer.headers
            ]
        elif headers.get("content-type", "").startswith("text/html") and encoding in _WINDOW_BITS:
            try:
                content = await read_at_most(answer.body, _PAGE_BYTES)
            except ConnectionError as error:
                raise errors.unavailable(f"error trying to reach service: {error}") from None
            answer.body = await asyncio.to_thread(self._page, content, _WINDOW_BITS[encoding])
            answer.headers = [each for each in answer.headers if each[0] != "content-encoding"]
        return answer

    def _link(self, link: str) -> str:
        try:
            url = urlsplit(link)
        except ValueError:
            return link
        if url.netloc not in self._hosts or not url.path.startswith("/"):
            return link
        path = url.path if url.path.startswith(self._prefix) else self._prefix + url.path
        return url._replace(scheme="", netloc="", path=path).geturl()

    def _page(self, content: bytes, window_bits: int | None) -> bytes:
        if window_bits and content:
            try:
                content = zlib.decompressobj(window_bits).decompress(content, _PAGE_BYTES + 1)
            except zlib.error as error:
                raise errors.unavailable(f"the page cannot be decompressed: {error}") from None
        if len(content) > _PAGE_BYTES:
            raise errors.unavailable(f"the page is over {_PAGE_BYTES} bytes")
        page = content.decode("latin-1")  # which keeps any encoding's bytes as they are
        pieces: list[str] = []
        done = 0
        for markup in _MARKUP.finditer(page):
            group = 1 if markup[1] else 3
            tag, offset = (markup[group] or "").lower(), markup.start(group + 1)
            for attribute in _ATTRIBUTE.finditer(markup[group + 1] or ""):
                link = html.unescape(attribute[2] or attribute[3] or attribute[4] or "")
                if tag in _LINKS.get(attribute[1].lower(), "").split() and self._link(link) != link:
                    pieces += page[done : offset + attribute.end(1)], '="'
                    pieces += html.escape(self._link(link)), '"'
                    done = offset + attribute.end()
        return "".join([*pieces, page[done:]]).encode("latin-1", "xmlcharrefreplace")
