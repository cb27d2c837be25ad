"""Continue tokens, in the real server's form so that a list can move between the two."""

import base64

import orjson

from pinnace.meta import errors
from pinnace.meta.objects import Object

LATEST = -1  # in place of a revision that has expired


def make_token(revision: int, last_key: str, namespace: str) -> str:
    start = last_key.removeprefix(f"{namespace}/") if namespace else last_key
    token = orjson.dumps({"v": "meta.k8s.io/v1", "rv": revision, "start": start + "\0"})
    return base64.urlsafe_b64encode(token).rstrip(b"=").decode()


def read_token(token: str, namespace: str) -> tuple[int, str]:
    """The list's revision, and the last key of the page before."""
    try:
        content = orjson.loads(base64.urlsafe_b64decode(token + "=="))
    except ValueError:
        content = None
    match content:
        case {"v": "meta.k8s.io/v1", "rv": int(revision), "start": str(start)} if (
            revision and start and ".." not in start.split("/")
        ):
            last_key = start.removeprefix("/").removesuffix("\0")
            return revision, f"{namespace}/{last_key}" if namespace else last_key
    raise errors.bad_request("invalid continue token: continue key is not valid")


class ExpiredToken(errors.ApiError):
    """Carries a token that goes on from the same key at the latest revision."""

    def __init__(self, last_key: str, namespace: str) -> None:
        super().__init__(
            410,
            "Expired",
            "The provided continue parameter is too old to display a consistent list result. You "
            "can start a new list without the continue parameter, or use the continue token in "
            "this response to retrieve the remainder of the results. Continuing with the provided "
            "token results in an inconsistent list - objects that were created, modified, or "
            "deleted between the time the first chunk was returned and now may show up in the "
            "list.",
        )
        self._token = make_token(LATEST, last_key, namespace)

    def status(self) -> Object:
        return super().status() | {"metadata": {"continue": self._token}}
