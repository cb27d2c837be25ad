"""Reads CEL's conformance cases, which are protobuf text, and runs one."""

import codecs
import math
import re

from pinnace.cel import types
from pinnace.cel.errors import CompileError, EvalError
from pinnace.cel.program import Environment
from pinnace.cel.values import TypeValue, Uint

TOKEN = re.compile(r"""#.*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\[[\w./]+\]|[\w.+-]+|\S""")
PRIMITIVES = {
    "BOOL": types.BOOL,
    "INT64": types.INT,
    "UINT64": types.UINT,
    "DOUBLE": types.DOUBLE,
    "STRING": types.STRING,
    "BYTES": types.BYTES,
    "DURATION": types.DURATION,
    "TIMESTAMP": types.TIMESTAMP,
}
SCALARS = {
    "bool_value": lambda text: text == "true",
    "int64_value": int,
    "uint64_value": Uint,
    "double_value": float,
    "string_value": bytes.decode,
    "bytes_value": bytes,
    "null_value": lambda _: None,
    "type_value": lambda name: TypeValue(name.decode()),
}


def unquote(token):
    def spell(match):
        if match[1]:
            return chr(int(match[1][1:], 16))
        return "?" if match[0] == r"\?" else match[0]  # the one escape that Python lacks

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|\\.", spell, token[1:-1])
    return codecs.escape_decode(text.encode())[0]


def read_message(tokens):
    """Each field's values, in a list."""
    message = {}
    while tokens and (name := tokens.pop()) != "}":
        value = tokens.pop()
        if value == "{":
            value = read_message(tokens)
        elif value[0] in "\"'":
            value = unquote(value)
            while tokens and tokens[-1][0] in "\"'":
                value += unquote(tokens.pop())
        message.setdefault(name, []).append(value)
    return message


def read_cases(path):
    tokens = [token for token in TOKEN.findall(path.read_text()) if token[0] not in "#:,;"]
    for section in read_message(tokens[::-1])["section"]:
        for case in section.get("test", []):
            yield f"{path.stem}/{section['name'][0].decode()}/{case['name'][0].decode()}", case


def value_of(message):
    ((kind, [value]),) = message.items()
    if kind == "list_value":
        return [value_of(item) for item in value.get("values", [])]
    if kind == "map_value":
        return {value_of(e["key"][0]): value_of(e["value"][0]) for e in value.get("entries", [])}
    return SCALARS[kind](value)


def type_of(message):
    ((kind, [value]),) = message.items()
    if kind == "list_type":
        return types.list_of(type_of(value["elem_type"][0]))
    if kind == "map_type":
        return types.map_of(type_of(value["key_type"][0]), type_of(value["value_type"][0]))
    if kind == "abstract_type":
        return types.Type(value["name"][0].decode(), *map(type_of, value["parameter_types"]))
    return {"dyn": types.DYN, "null": types.NULL}.get(kind) or PRIMITIVES[value]


def identical(one, other):
    if type(one) is not type(other):
        return False
    if isinstance(one, list):
        return len(one) == len(other) and all(map(identical, one, other))
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(identical(one[k], other[k]) for k in one)
    return one == other or (isinstance(one, float) and math.isnan(one) and math.isnan(other))


def failure_of(case):
    """What went wrong, or None. A case that must fail may do so as early as compilation."""
    declared = {d["name"][0].decode(): d["ident"][0]["type"][0] for d in case.get("type_env", [])}
    bound = {b["key"][0].decode(): b["value"][0]["value"][0] for b in case.get("bindings", [])}
    typed = case.get("typed_result", [{}])[0]
    try:
        environment = Environment({name: type_of(type) for name, type in declared.items()})
        program = environment.compile(case["expr"][0].decode())
        if typed and not program.type.same_as(type_of(typed["deduced_type"][0])):
            return f"has type {program.type}"
        if "check_only" in case:
            return None
        result = program.evaluate({name: value_of(value) for name, value in bound.items()})
    except (CompileError, EvalError) as error:
        return None if "eval_error" in case else f"{type(error).__name__}: {error}"
    wanted = case.get("value") or typed.get("result") or [{"bool_value": ["true"]}]
    if "eval_error" in case or not identical(result, value_of(wanted[0])):
        return f"gave {result!r}"
    return None
