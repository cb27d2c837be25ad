"""What a test may catch, or raise."""

from pinnace.meta.objects import Object


class ServerError(RuntimeError):
    """The server did not start, or is no longer running."""


class ApiError(Exception):
    """The server refused one of the helpers' requests. `status` is its Status object."""

    def __init__(self, status: Object) -> None:
        super().__init__(status)
        self.status = status
        self.code: int = status["code"]
        self.reason: str = status.get("reason", "")
        self.message: str = status.get("message", "")

    def __str__(self) -> str:
        return f"{self.code} {self.reason}: {self.message}"


class WaitTimeout(TimeoutError, AssertionError):
    """What a test waited for did not happen. The message shows the object as it last was."""


class Denied(Exception):
    """Raised by a webhook's function, to refuse the request with this message."""
