"""Evaluates the expressions of webhooks and policies against a request."""

from collections.abc import Mapping, Sequence
from functools import partial
from time import perf_counter
from typing import Any

from pinnace.admission.dynamic import metrics
from pinnace.admission.dynamic.request import View
from pinnace.cel.errors import BudgetExceeded, CompileError, CostExceeded, EvalError
from pinnace.cel.library.authorizer import Authorizer, Question, ResourceCheck, Undecided, Verdict
from pinnace.cel.pacing import QUICK_COST, Budget, in_background
from pinnace.cel.program import Program
from pinnace.cel.types import Type
from pinnace.kinds.admissionregistration.expressions import CONDITION, Scope
from pinnace.meta.objects import Object
from pinnace.meta.text import join_messages, quote
from pinnace.registry.call import Call
from pinnace.registry.user import User

CONDITIONS_BUDGET = 2_500_000


class Expression:
    """One that does not compile fails each time that it is evaluated."""

    def __init__(self, source: str, scope: Scope, wanted: tuple[Type, ...]) -> None:
        self.source = source
        self.program: Program | None = None
        try:
            self.program = scope.compile(source, wanted)
        except CompileError as error:
            self.fault = str(error)


class _Variables(dict[str, Any]):
    """A policy's variables, each evaluated when it is first read."""

    def __init__(self, evaluation: "Evaluation", declared: Mapping[str, Expression]) -> None:
        self._evaluation = evaluation
        self._declared = declared
        self.failures: dict[str, EvalError] = {}

    def __missing__(self, name: str) -> Any:
        if name in self.failures:
            raise self.failures[name]
        expression, evaluation = self._declared[name], self._evaluation
        subject = f"composited variable {quote(name)} fails to"
        if expression.program is None:
            raise EvalError(f"{subject} compile: {expression.fault}")
        try:
            self[name] = value = expression.program.evaluate(evaluation.values, evaluation.budget)
        except BudgetExceeded:
            raise
        except (EvalError, CostExceeded) as error:
            self.failures[name] = EvalError(f"{subject} evaluate: {error}")
            raise self.failures[name] from None
        return value


class Evaluation:
    def __init__(
        self,
        view: View,
        params: Object | None = None,
        variables: Mapping[str, Expression] | None = None,
    ) -> None:
        attempt, call = view.attempt, view.attempt.call
        self.budget = Budget()
        self._quick_left = QUICK_COST
        self._attempt = attempt
        self._decisions: dict[Question, Verdict] = {}
        self._variables = _Variables(self, variables or {})
        requested = Question(
            None, "", "", call.group, call.plural, call.subresource, call.namespace, attempt.name
        )
        self.values = {
            "object": view.obj,
            "oldObject": view.old,
            "request": view.request(),
            "params": params,
            "namespaceObject": None,
            "variables": self._variables,
            "authorizer": Authorizer(self._decisions),
            "authorizer.requestResource": ResourceCheck(self._decisions, requested),
        }

    async def of(self, expression: Expression) -> Any:
        """Raises EvalError, or BudgetExceeded."""
        if expression.program is None:
            raise EvalError(f"compilation error: {expression.fault}")
        evaluate = partial(expression.program.evaluate, self.values, self.budget)
        left, known, quickly = self.budget.left, len(self._variables), True
        while True:
            held_back = max(left - self._quick_left, 0) if quickly else 0
            self.budget.left = left - held_back
            try:
                return evaluate() if quickly else await in_background(evaluate)
            except Undecided as undecided:
                await self._decide(undecided.question)
            except BudgetExceeded:
                if not held_back:
                    raise
                quickly = False
            except (EvalError, CostExceeded) as error:
                problem = f"expression '{expression.source}' resulted in error: {error}"
                raise EvalError(problem) from None
            finally:
                self.budget.left += held_back
                self._quick_left = max(self._quick_left - (left - self.budget.left), 0)
            # The next try pays for everything again, so that it costs what one evaluation would.
            self._variables.failures.clear()
            while len(self._variables) > known:
                self._variables.popitem()

    async def _decide(self, question: Question) -> None:
        user = self._attempt.call.user
        if question.account:
            namespace, name = question.account
            groups = "system:serviceaccounts", f"system:serviceaccounts:{namespace}"
            user = User(f"system:serviceaccount:{namespace}:{name}", groups=groups)
        call = Call(
            user,
            question.verb,
            question.group,
            "*" if question.resource else "",
            question.resource,
            question.namespace,
            question.name,
            question.subresource,
            question.path,
            question.labelSelector,
            question.fieldSelector,
        )
        decision = await self._attempt.resource.registry.authorizer.authorize(call)
        self._decisions[question] = Verdict(decision.allowed, decision.reason, decision.error)

    async def meets(self, conditions: Sequence[Expression], owner: tuple[str, str, str]) -> bool:
        """Raises EvalError if a condition fails and none is false.

        `owner` is the name, kind and type that the metrics know their webhook or policy by.
        """
        self.budget.left = CONDITIONS_BUDGET
        problems, met = [], False
        labels, started = (*owner, self._attempt.operation), perf_counter()
        try:
            for condition in conditions:
                try:
                    if await self.of(condition) is False:
                        return False
                except EvalError as error:
                    problems.append(str(error))
                    metrics.CONDITION_ERRORS[labels].value += 1
            if problems:
                raise EvalError(join_messages(problems))
            met = True
        except BudgetExceeded as error:
            raise EvalError(str(error)) from None
        finally:
            if not met:
                metrics.CONDITION_DURATION[labels].observe(perf_counter() - started)
        return True


def match_conditions(holder: Object, scope: Scope) -> list[Expression]:
    listed = holder.get("matchConditions", ())
    return [Expression(each["expression"], scope, CONDITION) for each in listed]
