"""What the expressions of webhooks and policies can see, and what they must give."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from pinnace.cel import types
from pinnace.cel.errors import CompileError, ConstantError
from pinnace.cel.library.authorizer import AUTHORIZER, RESOURCE_CHECK
from pinnace.cel.program import Environment, Program
from pinnace.cel.types import BOOL, DYN, INT, STRING, TIMESTAMP, Type, list_of, map_of
from pinnace.meta import names
from pinnace.meta.checks import at_most_items, distinct, required_name
from pinnace.meta.fields import Errors, Field, FieldError

CONDITION, MESSAGE, ANNOTATION, ANYTHING = (BOOL,), (STRING,), (STRING, types.NULL), ()

_STRINGS = list_of(STRING)


def _struct(name: str, texts: str, **others: Type) -> Type:
    fields = dict.fromkeys(texts.split(), STRING) | others
    return types.struct(f"kubernetes.{name}", fields)


_KIND = _struct("AdmissionRequest.kind", "group version kind")
_RESOURCE = _struct("AdmissionRequest.resource", "group version resource")
_REQUEST = _struct(
    "AdmissionRequest",
    "subResource requestSubResource name namespace operation",
    kind=_KIND,
    requestKind=_KIND,
    resource=_RESOURCE,
    requestResource=_RESOURCE,
    userInfo=_struct("UserInfo", "username uid", groups=_STRINGS, extra=map_of(STRING, _STRINGS)),
    dryRun=BOOL,
    options=DYN,
)
_CONDITION = _struct(
    "NamespaceCondition", "status type message reason", lastTransitionTime=TIMESTAMP
)
_NAMESPACE = _struct(
    "Namespace",
    "",
    metadata=_struct(
        "NamespaceMetadata",
        "name generateName namespace UID resourceVersion",
        labels=map_of(STRING, STRING),
        annotations=map_of(STRING, STRING),
        creationTimestamp=TIMESTAMP,
        deletionTimestamp=TIMESTAMP,
        deletionGracePeriodSeconds=INT,
        generation=INT,
        finalizers=_STRINGS,
    ),
    spec=_struct("NamespaceSpec", "", finalizers=_STRINGS),
    status=_struct("NamespaceStatus", "phase", conditions=list_of(_CONDITION)),
)


@dataclass(frozen=True)
class Scope:
    params: bool = False
    variables: Mapping[str, Type] | None = None  # a policy's own
    stored: frozenset[str] | None = None  # the expressions already stored; None for all

    def with_variables(self, variables: Mapping[str, Type]) -> "Scope":
        return replace(self, variables=variables)

    def compile(self, source: str, wanted: tuple[Type, ...]) -> Program:
        """Raises CompileError."""
        known = {"object": DYN, "oldObject": DYN, "request": _REQUEST}
        known["namespaceObject"] = _NAMESPACE
        if self.params:
            known["params"] = DYN
        if wanted is not MESSAGE:
            known |= {"authorizer": AUTHORIZER, "authorizer.requestResource": RESOURCE_CHECK}
        if self.variables is not None:
            known["variables"] = types.struct("kubernetes.variables", self.variables)
        try:
            program = Environment(known, self.stored is None or source in self.stored).compile(
                source
            )
        except ConstantError as error:
            raise ConstantError(f"program instantiation failed: {error}") from None
        except CompileError as error:
            raise CompileError(f"compilation failed: {error}") from None
        if wanted and program.type not in wanted:
            choices = " ".join(map(types.runtime_name, wanted))
            choices = f"one of [{choices}]" if len(wanted) > 1 else choices
            found = program.type if program.type.params else types.runtime_name(program.type)
            raise CompileError(f"must evaluate to {choices} but got {found}")
        return program

    def check(self, field: Field, wanted: tuple[Type, ...]) -> tuple[Type, Errors]:
        """The type of the field's expression, and what is wrong with it."""
        try:
            return variable_type(self.compile(field.text, wanted).type), ()
        except ConstantError as error:
            return DYN, [field.internal(str(error))]
        except CompileError as error:
            return DYN, [field.invalid(str(error))]


def variable_type(found: Type) -> Type:
    """What later expressions are told of a variable: plain types, lists and maps, or else dyn."""
    if found.name in ("list", "map"):
        return Type(found.name, *map(variable_type, found.params))
    return found if found in (*types.ORDERED, types.NULL) else DYN


def validate_match_conditions(conditions: Field, scope: Scope) -> Iterator[FieldError]:
    yield from at_most_items(conditions, 64)
    for condition in conditions:
        expression = condition["expression"].holding(condition["expression"].text.strip())
        yield from scope.check(expression, CONDITION)[1] if expression else [expression.required()]
        yield from required_name(condition["name"], names.qualified_name)
    yield from distinct(each["name"] for each in conditions if each["name"])
