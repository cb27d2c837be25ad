"""`authorizer.group('apps').resource('deployments').check('get').allowed()` and its kin.

An authorizer may have to wait, and an evaluation cannot. So `check` raises `Undecided` for a new
question; the caller answers it in `Authorizer.decisions` and evaluates again. A check costs over a
third of the limit, which leaves room for two.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, NamedTuple

from pinnace.cel.errors import EvalError
from pinnace.cel.functions import Overload, method
from pinnace.cel.types import BOOL, STRING, Type, struct
from pinnace.cel.values import Value, scan_cost
from pinnace.meta import names

CHECK_COST = 350_000

AUTHORIZER, _PATH_CHECK, _GROUP_CHECK, RESOURCE_CHECK, _DECISION = (
    struct(f"kubernetes.authorization.{name}", {})
    for name in ("Authorizer", "PathCheck", "GroupCheck", "ResourceCheck", "Decision")
)


class Question(NamedTuple):
    account: tuple[str, str] | None = None  # namespace and name; None for the requesting user
    verb: str = ""
    path: str = ""
    group: str = ""
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    fieldSelector: str = ""
    labelSelector: str = ""


@dataclass(frozen=True)
class Verdict(Value):
    TYPE = _DECISION
    allowed: bool
    reason: str
    error: str


class Undecided(Exception):
    def __init__(self, question: Question) -> None:
        self.question = question


@dataclass(frozen=True)
class Authorizer(Value):
    TYPE = AUTHORIZER
    decisions: dict[Question, Verdict] = field(compare=False)
    question: Question = field(default_factory=Question)


class _PathCheck(Authorizer):
    TYPE = _PATH_CHECK


class _GroupCheck(Authorizer):
    TYPE = _GROUP_CHECK


class ResourceCheck(Authorizer):
    TYPE = RESOURCE_CHECK


def _narrowing(name: str, target: Type, result: type[Authorizer], **costs: Any) -> Overload:
    def run(check: Authorizer, text: Any) -> Authorizer:
        if name in ("path", "resource") and (not text or text.isspace()):
            raise EvalError(f"{name} must not be empty")
        return result(check.decisions, check.question._replace(**{name: text}))

    return method(name, [target, STRING], result.TYPE, run, **costs)


def _service_account(authorizer: Authorizer, namespace: str, name: str) -> Authorizer:
    if names.dns_subdomain(name[:254]):
        raise EvalError("Invalid service account name")
    if names.dns_label(namespace[:64]):
        raise EvalError("Invalid service account namespace")
    return replace(authorizer, question=Question((namespace, name)))


def _check(check: Authorizer, verb: str) -> Verdict:
    question = check.question._replace(verb=verb)
    if question not in check.decisions:
        raise Undecided(question)
    return check.decisions[question]


def _selector_cost(_: Authorizer, selector: str) -> int:
    return 10 + scan_cost(len(selector)) + 25 * len(selector)


_READERS: dict[str, tuple[Type, Callable[[Verdict], Any]]] = {
    "allowed": (BOOL, attrgetter("allowed")),
    "reason": (STRING, attrgetter("reason")),
    "error": (STRING, attrgetter("error")),
    "errored": (BOOL, lambda verdict: bool(verdict.error)),
}

OVERLOADS = [
    method("serviceAccount", [AUTHORIZER, STRING, STRING], AUTHORIZER, _service_account),
    _narrowing("path", AUTHORIZER, _PathCheck),
    _narrowing("group", AUTHORIZER, _GroupCheck),
    _narrowing("resource", _GROUP_CHECK, ResourceCheck),
    *(
        _narrowing(name, RESOURCE_CHECK, ResourceCheck)
        for name in ("subresource", "namespace", "name")
    ),
    *(
        _narrowing(name, RESOURCE_CHECK, ResourceCheck, cost=_selector_cost)
        for name in ("fieldSelector", "labelSelector")
    ),
    *(
        method(
            "check",
            [target, STRING],
            _DECISION,
            _check,
            cost=lambda *_: CHECK_COST,
            estimate=lambda *_: (CHECK_COST, None),
        )
        for target in (_PATH_CHECK, RESOURCE_CHECK)
    ),
    *(method(name, [_DECISION], *reader) for name, reader in _READERS.items()),
]
