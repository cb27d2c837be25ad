"""Compiles an authorization webhook's match conditions. Slow to import."""

from pinnace.auth.authorization_webhook import ATTRIBUTES
from pinnace.cel.errors import CompileError
from pinnace.cel.program import Environment, Program
from pinnace.cel.types import BOOL, STRING, list_of, map_of, struct


def compile_condition(source: str) -> Program:
    """Raises ValueError."""
    strings = list_of(STRING)
    requirement = struct(
        "kubernetes.SelectorRequirement", {"key": STRING, "operator": STRING, "values": strings}
    )
    selector = {"rawSelector": STRING, "requirements": list_of(requirement)}
    resource = dict.fromkeys(ATTRIBUTES, STRING) | {
        "fieldSelector": struct("kubernetes.FieldSelectorAttributes", selector),
        "labelSelector": struct("kubernetes.LabelSelectorAttributes", selector),
    }
    other = {"path": STRING, "verb": STRING}
    spec = {
        "resourceAttributes": struct("kubernetes.ResourceAttributes", resource),
        "nonResourceAttributes": struct("kubernetes.NonResourceAttributes", other),
        "user": STRING,
        "groups": strings,
        "extra": map_of(STRING, strings),
        "uid": STRING,
    }
    variables = {"request": struct("kubernetes.SubjectAccessReviewSpec", spec)}
    try:
        program = Environment(variables, stored=True).compile(source)
    except CompileError as error:
        raise ValueError(f"compilation failed: {error}") from None
    if program.type is not BOOL:
        raise ValueError("must evaluate to bool")
    return program
