"""Checks a schema's validation rules when its definition is written."""

from collections.abc import Iterator

from pinnace.cel.errors import CompileError
from pinnace.cel.program import Program
from pinnace.crds.places import LIST_TYPE, RULES, Place, places
from pinnace.crds.rules_compile import compile_expression
from pinnace.crds.rules_paths import resolve_field_path
from pinnace.crds.rules_types import MAX_REQUEST_BYTES, Declared
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object

RULE_COST_LIMIT = 10_000_000
SCHEMA_COST_LIMIT = 100_000_000

_REASONS = ("FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired")
_GO_NAMES = ("Rule", "Message", "MessageExpression", "Reason", "FieldPath", "OptionalOldSelf")


def check_rules(schema: Object, path: str, old: Object | None) -> list[FieldError]:
    """`old` is the stored schema, whose expressions are not held to what a new one must meet."""
    ruled = [place for place in places(schema, path) if place.schema.get(RULES)]
    errors = [
        error
        for place in ruled
        for rule in place.field[RULES]
        for error in _check_members(rule, place.schema)
    ]
    if errors:
        return errors
    check = _Check(Declared(schema, is_resource=True), old)
    for place in ruled:
        errors += check.place(place)
    total = sum(cost for cost, _ in check.costs)
    if total > SCHEMA_COST_LIMIT:
        blame = "contributed to estimated rule cost total exceeding cost limit for entire"
        for cost, field in sorted(check.costs, key=lambda entry: -entry[0])[:4]:
            if cost >= SCHEMA_COST_LIMIT // 100:
                errors.append(field.forbidden(f"{blame} OpenAPIv3 schema"))
        what = f"{RULES} estimated rule cost total for entire OpenAPIv3 schema"
        errors.append(Field(None, path).forbidden(_excess(what, total / SCHEMA_COST_LIMIT)))
    return errors


def _breaks_line(text: str) -> bool:
    return "\n" in text or "\r" in text


def _check_members(rule: Field, schema: Object) -> Iterator[FieldError]:
    text, message = rule["rule"].text.strip(), rule["message"]
    if not text:
        yield rule["rule"].required("rule is not specified")
    elif message.text.isspace():
        yield message.invalid("must be non-empty if specified")
    elif _breaks_line(message.text.strip()):
        yield message.invalid("must not contain line breaks")
    elif _breaks_line(text) and not message:
        yield message.required("message must be specified if rule contains line breaks")
    if rule["messageExpression"].text.isspace():
        yield rule["messageExpression"].required("messageExpression must be non-empty if specified")
    if rule["reason"].present and rule["reason"].value not in _REASONS:
        yield rule["reason"].unsupported(_REASONS)
    if path := rule["fieldPath"]:
        if path.text.isspace():
            yield path.invalid("must be non-empty if specified")
        if _breaks_line(path.text):
            yield path.invalid("must not contain line breaks")
        try:
            resolve_field_path(schema, path.text)
        except ValueError:
            yield path.invalid("must be a valid path")


def _excess(what: str, factor: float) -> str:
    shown = "more than 100" if factor > 100 else f"{factor:f}" if factor < 1.5 else f"{factor:.1f}"
    return (
        f"{what} exceeds budget by factor of {shown}x (try simplifying the rule, or adding "
        "maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared)"
    )


def _as_go_shows(rule: Object) -> Object:
    blank = {"Reason": None, "OptionalOldSelf": None}
    return {name: rule.get(name[0].lower() + name[1:], blank.get(name, "")) for name in _GO_NAMES}


def _occurrences(place: Place) -> int | None:
    """How many values can stand at a place; None if only the size of a request limits them."""
    count = 1
    for above in list(place.lineage())[1:]:
        schema = above.schema
        if schema.get("type") == "array" or "additionalProperties" in schema:
            limit = schema.get("maxItems" if schema.get("type") == "array" else "maxProperties")
            if limit is None:
                return None
            count *= max(limit, 0)
    return count


def _uncorrelatable(place: Place) -> str | None:
    """The path of the outermost list above, whose items cannot be paired with their old selves."""
    lists = [
        step.parent
        for step in place.lineage()
        if step.keyword == "items" and step.parent and step.parent.schema.get(LIST_TYPE) != "map"
    ]
    return lists[-1].field.path if lists else None


class _Check:
    def __init__(self, root: Declared, old: Object | None) -> None:
        self.costs: list[tuple[int, Field]] = []
        self._root = root
        self._is_unchanged = root.schema == old
        self._stored = {
            rule.get(member)
            for place in places(old or {})
            for rule in place.schema.get(RULES, ())
            for member in ("rule", "messageExpression")
        }

    def _declared(self, place: Place) -> Declared | None:
        if place.parent is None:
            return self._root
        above = self._declared(place.parent)
        if above and place.keyword == "properties":
            return above.child(str(place.name))
        return above.items if above and place.name is None else above

    def place(self, place: Place) -> Iterator[FieldError]:
        declared, rules = self._declared(place), place.field[RULES]
        if not declared or not declared.type:
            yield rules.internal(
                f"internal error: failed to construct type information for {RULES} rules: "
                "unable to convert structural schema to CEL declarations"
            )
            return
        count = _occurrences(place)
        if count is None:
            count = MAX_REQUEST_BYTES // (declared.min_bytes + 1)
        for rule in rules:
            programs: dict[str, Program] = {}
            for member in ("rule", "messageExpression"):
                if not (field := rule[member]):
                    break
                try:
                    stored = field.value in self._stored
                    program = compile_expression(rule.value, member, declared.type, stored)
                except CompileError as error:
                    yield field.invalid(str(error), _as_go_shows(rule.value))
                    break
                programs[member] = program
                cost = program.max_cost(declared.size_at) * (count if member == "rule" else 1)
                self.costs.append((cost, field))
                if cost > RULE_COST_LIMIT and not self._is_unchanged:
                    yield field.forbidden(
                        _excess(f"estimated {member} cost", cost / RULE_COST_LIMIT)
                    )
            yield from _check_transition(rule, programs.get("rule"), place)


def _check_transition(rule: Field, program: Program | None, place: Place) -> Iterator[FieldError]:
    if program and "oldSelf" in program.variables:
        if within := _uncorrelatable(place):
            problem = "oldSelf cannot be used on the uncorrelatable portion of the schema"
            yield rule["rule"].invalid(f"{problem} within {within}")
    elif rule["optionalOldSelf"].present:
        yield rule["optionalOldSelf"].invalid("may not be set if oldSelf is not used in rule")
