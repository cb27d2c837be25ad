"""Runs a schema's validation rules on an object."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from pinnace.cel.errors import BudgetExceeded, CompileError, CostExceeded, EvalError
from pinnace.cel.pacing import QUICK_COST, Budget, Costly
from pinnace.cel.program import Program, one_line
from pinnace.cel.types import Type
from pinnace.cel.values import NONE, Optional
from pinnace.crds.places import LIST_KEYS, LIST_TYPE, RULES
from pinnace.crds.problems import Problem, Step, key_of, unforgiven
from pinnace.crds.rules_compile import compile_expression
from pinnace.crds.rules_paths import resolve_field_path
from pinnace.crds.rules_types import Declared
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.meta.text import quote

Validate = Callable[..., list[FieldError]]
_Trail = tuple["_Trail", Step] | None  # the steps to a value, made into a path only for an error

_FAILURE_COST = 50  # and one for each character, so that the budget bounds the answer too
_NO_MORE = "no further validation rules will be run"


def compile_rules(schema: Object, root: bool = True) -> Validate | None:
    """Makes `validate(value, old, warn=None)`, where `old` is None on create.

    With `warn`, a failure in a part that an update leaves as it was is passed to it instead.
    With `quickly=True` it raises Costly rather than take more than a few milliseconds.
    """
    top = _Node.of(schema, Declared(schema, is_resource=root), adapted=False)
    if top is None:
        return None

    def validate(
        value: Any, old: Any, warn: Callable[[str], None] | None = None, quickly: bool = False
    ) -> list[FieldError]:
        run = _Run(Budget(QUICK_COST) if quickly else Budget())
        with suppress(_Stop):
            top.visit(run, value, old, None)
        if quickly and run.budget.left < 0:
            raise Costly
        if old is None or warn is None or not run.forgivable:
            return run.errors
        problems = unforgiven(list(run.forgivable.values()), schema, value, old)
        standing = set(map(id, problems))
        forgiven = {i for i, problem in run.forgivable.items() if id(problem) not in standing}
        for index in sorted(forgiven):
            warn(str(run.errors[index]))
        return [error for index, error in enumerate(run.errors) if index not in forgiven]

    return validate


class _Stop(Exception):
    pass


class _Run:
    __slots__ = ("budget", "errors", "forgivable")

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.errors: list[FieldError] = []
        self.forgivable: dict[int, Problem] = {}  # by the error's index

    def stop(self, error: FieldError) -> NoReturn:
        self.errors.append(error)
        raise _Stop


def _steps(trail: _Trail) -> list[Step]:
    """Innermost first."""
    steps = []
    while trail:
        trail, step = trail
        steps.append(step)
    return steps


def _field_at(trail: _Trail, kind: str) -> Field:
    """An error shows the type of the value, not the value."""
    field = Field(None)
    for step in reversed(_steps(trail)):
        field = field.child(step)
    return field.holding(kind)


class _Rule:
    def __init__(self, rule: Object, declared: Declared, subject: Type) -> None:
        self.program = compile_expression(rule, "rule", subject, stored=True)
        self.is_transition = "oldSelf" in self.program.variables
        self.takes_optional = bool(rule.get("optionalOldSelf"))
        self._rule = rule
        self._schema = declared.schema
        self._name: str = (rule.get("message") or rule["rule"]).strip()
        self.message: Program | None = None
        if rule.get("messageExpression"):
            with suppress(CompileError):
                self.message = compile_expression(rule, "messageExpression", subject, stored=True)

    def broke(self, run: _Run, trail: _Trail, error: EvalError | CostExceeded) -> None:
        run.budget.left -= _FAILURE_COST + len(self._name) + len(str(error))
        field = _field_at(trail, self._schema.get("type", ""))
        if isinstance(error, BudgetExceeded):
            run.stop(field.invalid(str(error)))
        if isinstance(error, CostExceeded):
            why = f"{_NO_MORE} due to call cost exceeds limit"
            run.stop(field.invalid(f"'{error}': {why} for rule: {self._name}"))
        detail = f"{error} evaluating"
        if detail.startswith("no such overload"):
            supported = "a supported operator, function or macro signature"
            detail = f"'{error}': call arguments did not match {supported} for"
        run.errors.append(field.invalid(f"{detail} rule: {self._name}"))

    def failed(self, run: _Run, trail: _Trail, variables: Object) -> None:
        field = _field_at(trail, self._schema.get("type", ""))
        if path := self._rule.get("fieldPath"):
            field = field.child(resolve_field_path(self._schema, path)[0], field.value)
        message = self._message(run, field, variables)
        run.budget.left -= _FAILURE_COST + len(message)
        steps = _steps(trail)
        if not self.is_transition and steps not in (["apiVersion"], ["kind"]):
            run.forgivable[len(run.errors)] = Problem(lambda *_: (), steps=steps)
        match self._rule.get("reason"):
            case "FieldValueForbidden":
                run.errors.append(field.forbidden(message))
            case "FieldValueRequired":
                run.errors.append(field.required(message))
            case "FieldValueDuplicate":
                run.errors.append(field.duplicate())
            case _:
                run.errors.append(field.invalid(message))

    def _message(self, run: _Run, field: Field, variables: Object) -> str:
        try:
            if self.message and (text := one_line(self.message.evaluate(variables, run.budget))):
                return text
        except BudgetExceeded:
            why = "messageExpression evaluation failed due to running out of cost budget"
            run.stop(field.invalid(f"{why}, {_NO_MORE}"))
        except CostExceeded:
            why = "due to call cost exceeds limit for messageExpression"
            run.stop(field.invalid(f"{_NO_MORE} {why}: {quote(self._rule['messageExpression'])}"))
        except EvalError:
            pass
        return self._name if self._rule.get("message") else f"failed rule: {self._name}"


class _Node:
    """A part of the schema that has rules, or has such parts."""

    def __init__(self, schema: Object, declared: Declared, adapted: bool) -> None:
        self.rules: list[_Rule] = []
        self.faults: list[str] = []  # of rules that do not compile, and so refuse every value
        self.kind = declared.schema.get("type", "")
        for rule in schema.get(RULES, ()):
            try:
                if declared.type and rule.get("rule", "").strip():
                    self.rules.append(_Rule(rule, declared, declared.type))
            except CompileError as error:
                self.faults.append(f"rule compile error: {error}")
        self.adapt = declared.adapter if self.rules and not adapted else None
        adapted = adapted or bool(self.rules)
        self.members = {
            key: node
            for key, inner in schema.get("properties", {}).items()
            if (node := _Node.of(inner, declared.child(key), adapted))
        }
        inner = schema.get("items") or schema.get("additionalProperties")
        self.items = _Node.of(inner, declared.items, adapted) if type(inner) is dict else None
        self.branches = [
            node for part in schema.get("allOf", ()) if (node := _Node.of(part, declared, adapted))
        ]
        self.keys = declared.schema[LIST_KEYS] if declared.schema.get(LIST_TYPE) == "map" else None
        below = [*self.members.values(), *self.branches, *filter(None, [self.items])]
        self.is_empty = not (self.rules or self.faults or below)
        self.needs_old: bool = any(node.needs_old for node in below) or any(
            program and "oldSelf" in program.variables
            for rule in self.rules
            for program in (rule.program, rule.message)
        )

    @classmethod
    def of(cls, schema: Object, declared: Declared | None, adapted: bool) -> _Node | None:
        node = cls(schema, declared, adapted) if declared else None
        return None if node is None or node.is_empty else node

    def visit(self, run: _Run, value: Any, old: Any, trail: _Trail) -> None:
        if value is None:
            return
        if not self.needs_old:
            old = None
        if self.adapt:
            value, old = self.adapt(value), self.adapt(old)
        if self.rules or self.faults:
            self._evaluate(run, value, old, trail)
        for branch in self.branches:
            branch.visit(run, value, old, trail)
        if self.members and type(value) is dict:
            formers = old if type(old) is dict else _NOTHING
            for key, member in self.members.items():
                if key in value:
                    member.visit(run, value[key], formers.get(key), (trail, key))
        elif self.items:
            self._visit_items(self.items, run, value, old, trail)

    def _visit_items(self, node: _Node, run: _Run, value: Any, old: Any, trail: _Trail) -> None:
        if type(value) is dict:
            formers = old if type(old) is dict else _NOTHING
            for key, item in value.items():
                node.visit(run, item, formers.get(key), (trail, (key,)))
        elif isinstance(value, list):
            keys = self.keys if node.needs_old and isinstance(old, list) else None
            formers = {repr(key_of(item, keys)): item for item in old[::-1]} if keys else _NOTHING
            for index, item in enumerate(value):
                former = formers.get(repr(key_of(item, keys))) if keys else None
                node.visit(run, item, former, (trail, index))

    def _evaluate(self, run: _Run, value: Any, old: Any, trail: _Trail) -> None:
        for fault in self.faults:
            run.errors.append(_field_at(trail, self.kind).invalid(fault))
        plain = {"self": value} if old is None else {"self": value, "oldSelf": old}
        for rule in self.rules:
            variables = plain
            if rule.takes_optional:
                variables = {"self": value, "oldSelf": NONE if old is None else Optional(old)}
            elif old is None and rule.is_transition:
                continue
            try:
                holds = rule.program.evaluate(variables, run.budget) is True
            except (EvalError, CostExceeded) as error:
                rule.broke(run, trail, error)
                continue
            if not holds:
                rule.failed(run, trail, variables)


_NOTHING: Object = {}
