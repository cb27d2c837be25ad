"""Makes chosen requests fail, or wait."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from itertools import count

from pinnace.endpoints import bodies
from pinnace.endpoints.exchange import Answer, Exchange, Handler
from pinnace.meta import errors
from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object
from pinnace.registry.call import Call
from pinnace.registry.resource import ResourceTable
from pinnace.registry.writing import MODIFIED
from pinnace.testing.host.pattern import WRITES, Pattern
from pinnace.testing.host.traffic import FAULTED, is_own
from pinnace.transport.http import Response, close_body

_WHY = "a fault injected by the test"
_REASONS = {410: "Expired", 422: "Invalid"}  # where Kubernetes does not use HTTP's phrase


@dataclass
class Fault:
    pattern: Pattern
    status: int | None
    times: int | None
    delay: float
    after_commit: bool
    hits: int = 0
    removed: bool = False

    def __post_init__(self) -> None:
        if self.status is None and not (self.delay or self.after_commit):
            raise errors.bad_request("a fault needs a status, a delay or after_commit")
        if self.status is not None and self.status not in range(400, 600):
            raise errors.bad_request(f"status must be from 400 to 599, not {self.status!r}")
        if self.times is not None and not (isinstance(self.times, int) and self.times > 0):
            raise errors.bad_request(f"times must be 1 or more, or None, not {self.times!r}")
        if not isinstance(self.delay, int | float) or self.delay < 0:
            raise errors.bad_request(f"delay must be a number of seconds, not {self.delay!r}")
        if self.after_commit:
            self.pattern = replace(self.pattern, verbs=self.pattern.verbs or WRITES)
            if not set(self.pattern.verbs or ()) <= set(WRITES):
                raise errors.bad_request(f"after_commit is for writes: {', '.join(WRITES)}")

    @property
    def is_armed(self) -> bool:
        return not self.removed and (self.times is None or self.hits < self.times)


class Faults:
    def __init__(self) -> None:
        self.table = ResourceTable()  # the server's own, once it has one
        self.numbered: dict[int, Fault] = {}  # spent ones too, whose hits a test may ask for
        self._numbers = count(1)

    def add(self, asked: Object) -> int:
        effects = (asked[key] for key in ("status", "times", "delay", "after_commit"))
        self.numbered[number := next(self._numbers)] = Fault(
            Pattern.of(asked, self.table), *effects
        )
        return number

    async def inject(self, inner: Handler, exchange: Exchange) -> Answer:
        call = exchange.call
        if not (call.plural and self._armed()) or is_own(exchange):
            return await inner(exchange)
        named = replace(call, name=call.name or await self._name_in_body(exchange))
        fault = next((each for each in self._armed() if each.pattern.matches(named)), None)
        if fault is None:
            return await inner(exchange)
        fault.hits += 1
        if fault.after_commit:
            return await self._strike_after(fault, inner, exchange)
        call.annotations[FAULTED] = "before"
        await asyncio.sleep(fault.delay)
        if fault.status is None:
            return await inner(exchange)
        call.name = named.name
        raise _error(fault.status, call)

    async def _strike_after(self, fault: Fault, inner: Handler, exchange: Exchange) -> Answer:
        try:
            answer = await inner(exchange)
        except ApiError:
            fault.hits -= 1  # nothing was committed, so the fault waits for a write that is
            raise
        exchange.call.annotations[FAULTED] = "after"
        await asyncio.sleep(fault.delay)
        if fault.status is None and fault.delay:
            return answer
        if isinstance(answer, Response):
            await close_body(answer.body)
        # A request that ends with no answer has its connection, or its stream, broken off.
        raise (
            asyncio.CancelledError if fault.status is None else _error(fault.status, exchange.call)
        )

    def _armed(self) -> list[Fault]:
        return [fault for fault in self.numbered.values() if fault.is_armed]

    async def _name_in_body(self, exchange: Exchange) -> str:
        call = exchange.call
        resource = self.table.find(call.group, call.version, call.plural)
        if resource and call.verb == "create":
            with suppress(ApiError):  # the handler will say what is wrong with it
                decode = await bodies.read_object(exchange, resource, "CreateOptions")
                return str(decode(resource.strategy)["metadata"].get("name", ""))
        return ""


def _error(status: int, call: Call) -> ApiError:
    """In the shape that the real server gives each status, since clients go by its reason."""
    match status:
        case 403:
            return errors.forbidden(call, call.name, _WHY)
        case 404:
            return errors.not_found(call, call.name)
        case 409 if call.verb == "create" and not call.subresource:
            return errors.already_exists(call, call.name)
        case 409:
            return errors.conflict(call, call.name, MODIFIED)
        case 429:
            return errors.too_many_requests(f"Too many requests: {_WHY}", retry_after=1)
        case 500:
            return errors.internal(_WHY)
        case 504:
            return errors.timeout(_WHY)
    phrase = next((each.phrase for each in HTTPStatus if each == status), "")
    return ApiError(status, _REASONS.get(status, phrase.replace(" ", "")), _WHY)
