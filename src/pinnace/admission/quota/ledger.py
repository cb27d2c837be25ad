"""Charges to a quota's status. Each is a compare-and-swap, so none overspends on any replica."""

import asyncio
from typing import NamedTuple

from pinnace.kinds.core.resources import Amounts, add_to, amounts, spelt
from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object
from pinnace.meta.quantity import Quantity
from pinnace.registry.registry import Registry


class _Charge(NamedTuple):
    amounts: Amounts
    binding: bool  # may be refused
    outcome: asyncio.Future[str]


def overspending(quota: Object, charge: Amounts) -> str:
    """Why the quota cannot afford the charge, if it cannot."""
    hard, used = (amounts(quota["status"].get(name)) for name in ("hard", "used"))
    known = sorted(name for name in charge if name in hard and name in used)
    over = [name for name in known if used[name] + charge[name] > hard[name]]
    if not over:
        return ""
    requested, spent, limited = (
        ",".join(f"{name}={each[name]}" for name in over) for each in (charge, used, hard)
    )
    return (
        f"exceeded quota: {quota['metadata']['name']}, requested: {requested}, used: {spent}, "
        f"limited: {limited}"
    )


class Ledger:
    """Charges that arrive while a quota is being written share its next write."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._waiting: dict[tuple[str, str], list[_Charge]] = {}
        self._writers: set[asyncio.Task[None]] = set()

    async def charge(self, namespace: str, name: str, charge: Amounts, binding: bool) -> str:
        """Returns why it was refused, if it was."""
        outcome: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        if (namespace, name) not in self._waiting:
            self._waiting[namespace, name] = []
            writer = asyncio.create_task(self._drain(namespace, name))
            self._writers.add(writer)
            writer.add_done_callback(self._writers.discard)
        self._waiting[namespace, name].append(_Charge(charge, binding, outcome))
        return await outcome

    async def _drain(self, namespace: str, name: str) -> None:
        while batch := [c for c in self._waiting[namespace, name] if not c.outcome.cancelled()]:
            self._waiting[namespace, name] = []
            try:
                refusals = await self._write(namespace, name, batch)
            except Exception as error:
                for charge in batch:
                    if not charge.outcome.cancelled():
                        charge.outcome.set_exception(error)
                continue
            for charge, refusal in zip(batch, refusals, strict=True):
                if not charge.outcome.cancelled():
                    charge.outcome.set_result(refusal)
        del self._waiting[namespace, name]

    async def _write(self, namespace: str, name: str, batch: list[_Charge]) -> list[str]:
        refusals: list[str] = []

        def spend(quota: Object) -> None:
            refusals.clear()
            status = quota["status"]
            for charge in batch:
                refusals.append(overspending(quota, charge.amounts) if charge.binding else "")
                if not refusals[-1]:
                    used = amounts(status.get("used"))
                    add_to(used, {n: each for n, each in charge.amounts.items() if n in used})
                    status["used"] = spelt({n: max(each, Quantity()) for n, each in used.items()})

        try:
            quotas = self._registry.client("v1", "resourcequotas")
            await quotas.modify(name, namespace, spend, "status")
        except ApiError as error:
            if error.reason != "NotFound":
                raise
            return [""] * len(batch)  # the quota has gone, and bounds nothing
        return refusals
