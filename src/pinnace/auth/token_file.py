"""Static tokens, from lines of `token,user,uid,"group,group"`."""

import csv
import io
from collections.abc import Sequence

from pinnace.auth.login import Login
from pinnace.meta import log
from pinnace.registry.user import User


class TokenFile:
    def __init__(self, data: bytes) -> None:
        """Raises ValueError, whose message holds no token."""
        self._logins: dict[str, Login] = {}
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError("it is not text; save it as UTF-8") from None
        reader = csv.reader(io.StringIO(text, newline=""), strict=True)
        try:
            for row in reader:
                if "".join(row).strip():
                    self._add(row, reader.line_num)
        except csv.Error as error:
            raise ValueError(f"line {reader.line_num} is not CSV: {error}") from None

    def _add(self, row: list[str], line: int) -> None:
        if len(row) < 3:
            raise ValueError(
                f"line {line} must have at least 3 columns (token, user name, user uid), "
                f"found {len(row)}"
            )
        token, name, uid, *rest = row
        if not token:
            log.warning("The token file has an empty token", line=line)
            return
        if not name:
            raise ValueError(f"line {line} has no user name in its second column")
        # Each is read as kube-apiserver reads it, which is seldom what its writer meant.
        for doubtful, what in (
            (token in self._logins, "repeats a token"),
            (token.startswith("#"), "has no comments: a token that starts with # is in force"),
            (any(cell != cell.strip() for cell in row), "has spaces that become part of a name"),
            (any(rest[1:]), 'has columns that are ignored: quote the groups, as "a,b"'),
        ):
            if doubtful:
                log.warning(f"The token file {what}", line=line)
        self._logins[token] = Login(User(name, uid, tuple(rest[0].split(",")) if rest else ()))

    async def login(self, token: str, audiences: Sequence[str]) -> Login | None:
        return self._logins.get(token)
