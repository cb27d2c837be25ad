"""Splits an expression into tokens, and reads the text of its strings."""

import re

from pinnace.cel.errors import CompileError

# The kind of a token is its own text for operators and keywords, and else a group's name below.
Token = tuple[str, str, int]
END = "<EOF>"

_ESCAPE = r"""\\(?:[abfnrtv"'\\?`]|[0-3][0-7]{2}|[xX]\H{2}|u\H{4}|U\H{8})""".replace(
    r"\H", "[0-9a-fA-F]"
)
_QUOTED = "|".join(
    rf"[rR]{q}{q}{q}.*?{q}{q}{q}|[rR]{q}[^{q}\n\r]*+{q}"
    rf"|{q}{q}{q}(?:[^\\]|{_ESCAPE})*?{q}{q}{q}|{q}(?!{q}{q})(?:[^\\{q}\n\r]|{_ESCAPE})*+{q}"
    for q in "\"'"
)
_TOKEN = re.compile(
    rf"""(?:[ \t\r\n\f]++|//[^\n]*+)*+(?:
      (?P<quoted>[bB]?(?:{_QUOTED}))
    | (?P<word>(?:in|true|false|null)(?!\w))
    | (?P<name>[A-Za-z_]\w*+)
    | (?P<double>\d*+\.\d++(?:[eE][+-]?\d++)?|\d++[eE][+-]?\d++)
    | (?P<integer>(?:0x[0-9a-fA-F]++|\d++)[uU]?)
    | (?P<symbol>[=!<>]=|&&|\|\||[-+*/%<>!?:.,()\[\]{{}}])
    | (?P<backquoted>`[\w./ -]++`)
    | (?P<end>\Z)
    | (?P<unknown>["'][^\n\r]*+|[=&|].?|.)
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPES = re.compile(f"({_ESCAPE})")
_LETTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def tokenize(source: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(source):
        kind = str(match.lastgroup)
        text, offset = match[kind], match.start(kind)
        if kind == "end":
            break
        if kind == "unknown":
            message = f"Syntax error: token recognition error at: '{text}'"
            raise CompileError.at(source, [(offset, message)])
        tokens.append((text if kind == "symbol" or kind == "word" else kind, text, offset))
    tokens.append((END, END, len(source)))
    return tokens


def unquote(token: str) -> str | bytes:
    """Raises ValueError for an escape that names no character."""
    prefix = token[: len(token) - len(token.lstrip("bBrR"))].lower()
    quoted = token[len(prefix) :]
    width = 3 if len(quoted) >= 6 and quoted[0] == quoted[1] else 1
    text = quoted[width:-width].replace("\r\n", "\n").replace("\r", "\n")
    parts = [text] if "r" in prefix else _ESCAPES.split(text)
    if "b" in prefix:
        return b"".join(_byte(part) if i % 2 else part.encode() for i, part in enumerate(parts))
    parts[1::2] = map(_character, parts[1::2])
    return "".join(parts)


def _character(escape: str) -> str:
    if len(escape) == 2:
        return _LETTERS.get(escape[1], escape[1])
    code = int(escape[1:], 8) if escape[1].isdigit() else int(escape[2:], 16)
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise ValueError("invalid unicode code point")
    return chr(code)


def _byte(escape: str) -> bytes:
    if escape[1] in "uU":
        raise ValueError("unable to unescape string")
    return _character(escape).encode("latin-1")
