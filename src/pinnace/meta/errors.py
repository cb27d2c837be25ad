"""Errors that carry the Status with which they are answered."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from pinnace.meta.fields import FieldError
from pinnace.meta.objects import Object, qualified
from pinnace.meta.text import join_messages, quote


class Named(Protocol):
    """A resource, as far as an error names it."""

    @property
    def group(self) -> str: ...
    @property
    def plural(self) -> str: ...


class ApiError(Exception):
    def __init__(self, code: int, reason: str, message: str, details: Object | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason
        self.message = message
        self.details = details

    def status(self) -> Object:
        status: Object = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
        if self.message:
            status["message"] = self.message
        if self.reason:
            status["reason"] = self.reason
        if self.details is not None:
            status["details"] = self.details
        status["code"] = self.code
        return status


def details_of(name: str, group: str, kind: str) -> Object:
    return {key: text for key, text in (("name", name), ("group", group), ("kind", kind)) if text}


def cause(reason: str, message: str, field: str = "") -> Object:
    parts = (("reason", reason), ("message", message), ("field", field))
    return {key: text for key, text in parts if text}


def _about(resource: Named, name: str, code: int, reason: str, before: str, after: str) -> ApiError:
    subject = qualified(resource.plural, resource.group) + (f" {quote(name)}" if name else "")
    details = details_of(name, resource.group, resource.plural)
    return ApiError(code, reason, f"{before}{subject}{after}", details)


def not_found(resource: Named, name: str) -> ApiError:
    return _about(resource, name, 404, "NotFound", "", " not found" if name else ' "" not found')


def already_exists(resource: Named, name: str) -> ApiError:
    return _about(resource, name, 409, "AlreadyExists", "", " already exists")


def conflict(resource: Named, name: str, why: str) -> ApiError:
    return _about(resource, name, 409, "Conflict", "Operation cannot be fulfilled on ", f": {why}")


def forbidden(resource: Named, name: str, why: str) -> ApiError:
    if not resource.plural:
        return ApiError(403, "Forbidden", f"forbidden: {why}", details_of(name, "", ""))
    return _about(resource, name, 403, "Forbidden", "", f" is forbidden: {why}")


def method_not_supported(resource: Named, action: str) -> ApiError:
    name = quote(qualified(resource.plural, resource.group))
    message = f"{action} is not supported on resources of kind {name}"
    return ApiError(
        405, "MethodNotAllowed", message, details_of("", resource.group, resource.plural)
    )


def invalid(group: str, kind: str, name: str, errors: Iterable[FieldError]) -> ApiError:
    found = list(errors)
    message = f"{qualified(kind, group)} {quote(name)} is invalid"
    details = details_of(name, group, kind)
    if found:
        message += f": {join_messages(map(str, found))}"
        details["causes"] = [cause(error.reason, error.message, error.path) for error in found]
    return ApiError(422, "Invalid", message, details)


def bad_request(message: str) -> ApiError:
    return ApiError(400, "BadRequest", message)


def unauthorized() -> ApiError:
    return ApiError(401, "Unauthorized", "Unauthorized")


def no_such_path() -> ApiError:
    return ApiError(404, "NotFound", "the server could not find the requested resource", {})


def method_not_allowed() -> ApiError:
    message = "the server does not allow this method on the requested resource"
    return ApiError(405, "MethodNotAllowed", message, {})


def expired(message: str) -> ApiError:
    return ApiError(410, "Expired", message)


def too_large(message: str) -> ApiError:
    return ApiError(413, "RequestEntityTooLarge", f"Request entity too large: {message}")


def too_many_requests(message: str, retry_after: int) -> ApiError:
    return ApiError(429, "TooManyRequests", message, _retry(retry_after))


def internal(message: str) -> ApiError:
    details = {"causes": [cause("", message)]}
    return ApiError(500, "InternalError", f"Internal error occurred: {message}", details)


def unexplained(message: str) -> ApiError:
    """The 500 with no reason that the real server gives for an error of no particular type."""
    return ApiError(500, "", message)


def unavailable(message: str) -> ApiError:
    return ApiError(503, "ServiceUnavailable", message)


def timeout(message: str, retry_after: int = 0) -> ApiError:
    return ApiError(504, "Timeout", f"Timeout: {message}", _retry(retry_after))


def _retry(seconds: int) -> Object:
    return {"retryAfterSeconds": seconds} if seconds else {}
