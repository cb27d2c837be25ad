"""The ways in which storage says no."""

from pinnace.meta.errors import ApiError


class Stale(Exception):
    """The object is no longer what the writer expected: read it again and retry."""


class Expired(ApiError):
    """The history no longer reaches back to this revision."""

    def __init__(self, asked: int, oldest: int) -> None:
        super().__init__(410, "Expired", f"too old resource version: {asked} ({oldest})")
        self.asked = asked
        self.oldest = oldest


class StorageError(ApiError):
    """A store that cannot be opened, read or written. The message is one line for people."""

    def __init__(self, message: str) -> None:
        super().__init__(500, "", message)


class TooLarge(StorageError):
    """More than etcd takes. Every back end refuses it, so a test sees what production would."""

    def __init__(self) -> None:
        super().__init__("etcdserver: request is too large")


class Unavailable(StorageError):
    """Nothing was done, and it is worth trying again."""

    def __init__(self, message: str) -> None:
        ApiError.__init__(self, 503, "ServiceUnavailable", message, {"retryAfterSeconds": 1})


class OutcomeUnknown(StorageError):
    """The write may have landed, or may yet. So it must not be repeated unasked, or undone."""

    def __init__(self, message: str) -> None:
        ApiError.__init__(self, 504, "Timeout", f"Timeout: {message}", {})


class NoSpace(OutcomeUnknown):
    """etcd is over its quota. It says so too of the write that took it there, which it stores."""

    def __init__(self, message: str) -> None:
        ApiError.__init__(self, 500, "", message)
