"""Sorts requests into flows: by the stored FlowSchemas, or simply into reads and writes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from pinnace.flowcontrol.flow import Flow
from pinnace.flowcontrol.level import Level, Queuing
from pinnace.flowcontrol.rules import covers, names_user
from pinnace.meta.memo import Memo
from pinnace.meta.metrics import gauge
from pinnace.meta.objects import Object, dig, qualified
from pinnace.registry.call import Call
from pinnace.registry.registry import Registry
from pinnace.registry.user import MASTERS, User
from pinnace.storage.selection import EVERYTHING

SCHEMAS = "flowschemas.flowcontrol.apiserver.k8s.io"
LEVELS = "prioritylevelconfigurations.flowcontrol.apiserver.k8s.io"
BORROWING_SECONDS = 10
_OBJECTS_PER_SEAT = 100
_REMEMBERED_BYTES = 8 << 20
_NOMINAL = gauge("apiserver_flowcontrol_nominal_limit_seats", "Seats of its own.", "priority_level")
_CURRENT = gauge("apiserver_flowcontrol_current_limit_seats", "With borrowed.", "priority_level")


def _fixed_flow(name: str, seats: int) -> Flow:
    level = Level(name)
    level.nominal, level.exempt = seats, not seats
    return Flow(name, level, "", [])


class Gate(ABC):
    @abstractmethod
    def classify(self, call: Call) -> Flow: ...

    def seats_to_list(self, call: Call, level: Level) -> int:
        return 1


class InFlightGate(Gate):
    """What is left with priority and fairness off. A limit of 0 is none."""

    def __init__(self, reads: int, writes: int) -> None:
        self._exempt = _fixed_flow("exempt", 0)
        self._reads = _fixed_flow("readOnly", reads)
        self._writes = _fixed_flow("mutating", writes)

    def classify(self, call: Call) -> Flow:
        if call.verb == "watch" or MASTERS in call.user.groups:
            return self._exempt
        return self._reads if call.verb in ("get", "list") else self._writes


class FairGate(Gate):
    def __init__(self, registry: Registry, seats: int) -> None:
        self._store = registry.store
        self._seats = seats
        self._levels: dict[str, Level] = {}
        self._limits: dict[str, Object] = {}  # each level's spec.limited or spec.exempt
        self._rules: list[tuple[Object, Flow]] | None = None
        self._rules_by_user: Memo[object, list[tuple[Object, Flow]]] = Memo(_REMEMBERED_BYTES)
        # For the moment after someone has deleted the mandatory objects.
        self._unclassified = _fixed_flow("unclassified", seats)
        for name in (SCHEMAS, LEVELS):
            self._store.collection(name).observe(lambda old, new: self._forget())
        _NOMINAL.read = lambda: (((name,), each.nominal) for name, each in self._levels.items())
        _CURRENT.read = lambda: (
            ((name,), each.nominal + each.borrowed) for name, each in self._levels.items()
        )

    def classify(self, call: Call) -> Flow:
        user = call.user
        rules = self._rules_by_user.get((user.name, user.groups)) or self._rules_for(user)
        for rule, flow in rules:
            if covers(rule, call):
                return flow
        return self._unclassified

    def seats_to_list(self, call: Call, level: Level) -> int:
        if call.name:
            return 1
        stored = self._store.collections.get(qualified(call.plural, call.group))
        return max(1, min(level.widest, len(stored or ()) // _OBJECTS_PER_SEAT))

    async def lend_seats(self) -> None:
        """Shares out the seats that have gone unused among the levels that ran short."""
        spare, wants = 0, {}
        for name, level in self._levels.items():
            limits, unused = self._limits[name], level.nominal - level.peak_demand
            if unused > 0:
                spare += min(unused, level.nominal * limits.get("lendablePercent", 0) // 100)
            elif "borrowingLimitPercent" in limits:
                wants[name] = min(-unused, level.nominal * limits["borrowingLimitPercent"] // 100)
            else:
                wants[name] = -unused
        share = min(1, spare / (sum(wants.values()) or 1))
        for name, level in self._levels.items():
            level.borrowed, level.peak_demand = int(wants.get(name, 0) * share), level.in_use
            level.seat_waiters()

    def _forget(self) -> None:
        self._rules = None
        self._rules_by_user.clear()

    def _rules_for(self, user: User) -> list[tuple[Object, Flow]]:
        if self._rules is None:
            self._rules = list(self._configure())
        own = [(rule, flow) for rule, flow in self._rules if names_user(rule, user)]
        return self._rules_by_user.remember((user.name, user.groups), own)

    def _configure(self) -> Iterator[tuple[Object, Flow]]:
        configurations = {each["metadata"]["name"]: each for each in self._load(LEVELS)}
        self._size_levels({name: each["spec"] for name, each in configurations.items()})
        for schema in sorted(self._load(SCHEMAS), key=lambda s: s["spec"]["matchingPrecedence"]):
            meta, spec = schema["metadata"], schema["spec"]
            name = spec["priorityLevelConfiguration"]["name"]
            if configuration := configurations.get(name):
                headers = [
                    ("X-Kubernetes-Pf-Flowschema-Uid", meta["uid"]),
                    ("X-Kubernetes-Pf-Prioritylevel-Uid", configuration["metadata"]["uid"]),
                ]
                distinguisher = dig(spec, "distinguisherMethod", "type") or ""
                flow = Flow(meta["name"], self._levels[name], distinguisher, headers)
                yield from ((rule, flow) for rule in spec.get("rules", ()))

    def _size_levels(self, specs: dict[str, Object]) -> None:
        """A level that stays keeps its queues and its seats in use."""
        self._levels = {name: self._levels.get(name) or Level(name) for name in specs}
        self._limits = {
            name: s.get("limited") or s.get("exempt") or {} for name, s in specs.items()
        }
        shares = {
            name: each.get("nominalConcurrencyShares", 0) for name, each in self._limits.items()
        }
        for name, level in self._levels.items():
            level.nominal = -(-self._seats * shares[name] // (sum(shares.values()) or 1))
            level.exempt = specs[name]["type"] == "Exempt"
            queuing = dig(self._limits[name], "limitResponse", "queuing")
            level.queuing = queuing and Queuing(
                queuing["queues"], queuing["handSize"], queuing["queueLengthLimit"]
            )
            level.seat_waiters()

    def _load(self, collection: str) -> list[Object]:
        return [
            record.load()
            for record in self._store.collection(collection).select(EVERYTHING).records
        ]
