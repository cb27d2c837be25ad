"""One ValidatingAdmissionPolicy: what it finds in a request, given one parameter object."""

from functools import cached_property
from typing import NamedTuple

from pinnace.admission.dynamic.evaluation import Evaluation, Expression, match_conditions
from pinnace.admission.dynamic.matching import is_namespace, namespace_of
from pinnace.admission.dynamic.request import View
from pinnace.cel.errors import BudgetExceeded, EvalError
from pinnace.cel.pacing import REQUEST_BUDGET
from pinnace.cel.program import one_line
from pinnace.cel.types import DYN, Type
from pinnace.cel.values import type_name
from pinnace.kinds.admissionregistration.expressions import (
    ANNOTATION,
    ANYTHING,
    CONDITION,
    MESSAGE,
    Scope,
    variable_type,
)
from pinnace.meta.objects import Object

_MAX_ANNOTATION = 10 * 1024


class Failure(NamedTuple):
    message: str
    reason: str = "Invalid"
    position: int = 0  # of the validation
    error_type: str = "invalid_error"  # for the metrics, which say so of a false expression too
    always_denies: bool = False  # whatever the binding's actions


class _Compiled(NamedTuple):
    variables: dict[str, Expression]
    conditions: list[Expression]
    validations: list[tuple[Object, Expression, Expression | None]]  # and its message's
    annotations: dict[str, Expression]
    reads_namespace: bool


class Policy:
    def __init__(self, policy: Object) -> None:
        self.name: str = policy["metadata"]["name"]
        self.spec: Object = policy["spec"]
        self.fails_closed = self.spec["failurePolicy"] != "Ignore"

    @cached_property
    def _compiled(self) -> _Compiled:
        spec, types = self.spec, dict[str, Type]()
        scope = Scope("paramKind" in spec, types)
        everything = []

        def compile(source: str, wanted: tuple[Type, ...]) -> Expression:
            everything.append(Expression(source, scope, wanted))
            return everything[-1]

        variables = {}
        for each in spec.get("variables", ()):
            variable = variables[each["name"]] = compile(each["expression"], ANYTHING)
            types[each["name"]] = variable_type(variable.program.type) if variable.program else DYN
        validations = [
            (
                each,
                compile(each["expression"], CONDITION),
                compile(each["messageExpression"], MESSAGE)
                if "messageExpression" in each
                else None,
            )
            for each in spec.get("validations", ())
        ]
        annotations = {
            f"{self.name}/{each['key']}": compile(each["valueExpression"], ANNOTATION)
            for each in spec.get("auditAnnotations", ())
        }
        reads = any(e.program and "namespaceObject" in e.program.variables for e in everything)
        return _Compiled(variables, match_conditions(spec, scope), validations, annotations, reads)

    async def judge(
        self, view: View, params: Object | None, annotations: dict[str, list[str]]
    ) -> list[Failure]:
        """The values of its audit annotations are added to `annotations`."""
        compiled = self._compiled
        evaluation = Evaluation(view, params, variables=compiled.variables)
        try:
            owner = self.name, "policy", "validate"
            if compiled.conditions and not await evaluation.meets(compiled.conditions, owner):
                return []
            if compiled.reads_namespace:
                evaluation.values["namespaceObject"] = _namespace(view)
            failures = await self._validate(evaluation)
            if compiled.annotations:
                failures += await self._annotate(evaluation, annotations)
        except (EvalError, BudgetExceeded) as error:
            error_type = "invalid_error" if isinstance(error, EvalError) else "out_of_budget"
            return [Failure(str(error), error_type=error_type)] if self.fails_closed else []
        return failures

    async def _validate(self, evaluation: Evaluation) -> list[Failure]:
        evaluation.budget.left = REQUEST_BUDGET
        failures = []
        for position, (spec, test, message) in enumerate(self._compiled.validations):
            try:
                if await evaluation.of(test) is not True:
                    text = await _message(evaluation, spec, message)
                    failures.append(Failure(text, spec.get("reason", "Invalid"), position))
            except EvalError as error:
                if self.fails_closed:
                    error_type = "invalid_error" if test.program else "compile_error"
                    failures.append(Failure(str(error), position=position, error_type=error_type))
        return failures

    async def _annotate(
        self, evaluation: Evaluation, annotations: dict[str, list[str]]
    ) -> list[Failure]:
        evaluation.budget.left = REQUEST_BUDGET
        failures = []
        for key, expression in self._compiled.annotations.items():
            try:
                value = await evaluation.of(expression)
                if not isinstance(value, str | None):
                    raise EvalError(
                        f"valueExpression '{expression.source}' resulted in unsupported return "
                        f"type: {type_name(value)}. Return type must be either string or null."
                    )
            except EvalError as error:
                if self.fails_closed:
                    failures.append(Failure(str(error), always_denies=True))
                continue
            if value and not value.isspace():
                annotations.setdefault(key, []).append(value.strip()[:_MAX_ANNOTATION])
        return failures


async def _message(evaluation: Evaluation, spec: Object, computed: Expression | None) -> str:
    try:
        text = one_line(await evaluation.of(computed)) if computed else ""
    except EvalError:
        text = ""
    given: str = spec.get("message", "").strip()
    return text or given or f"failed expression: {spec['expression'].strip()}"


def _namespace(view: View) -> Object | None:
    if not view.attempt.call.namespace or is_namespace(view.resource):
        return None
    namespace = namespace_of(view.attempt).load()
    for name in ("managedFields", "ownerReferences"):
        namespace["metadata"].pop(name, None)
    return {name: namespace[name] for name in ("metadata", "spec", "status")}
