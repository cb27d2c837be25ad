"""Parses an expression into a tree, by precedence climbing, and recognises the macros."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from pinnace.cel.errors import CompileError
from pinnace.cel.lexer import END, Token, tokenize, unquote
from pinnace.cel.tree import Loop, Node, dotted_name
from pinnace.cel.values import MAX_INT, MAX_UINT, MIN_INT, Uint

MAX_LENGTH = 100_000
MAX_HEIGHT = 250
MAX_NESTING = 100  # of brackets: each costs several of Python's own frames

RESERVED = frozenset(
    {"as", "break", "const", "continue", "else", "false", "for", "function", "if", "import", "in"}
    | {"let", "loop", "package", "namespace", "null", "return", "true", "var", "void", "while"}
)
_PRECEDENCE = {
    symbol: level
    for level, symbols in enumerate(["||", "&&", "< <= > >= == != in", "+ -", "* / %"], start=1)
    for symbol in symbols.split()
}
_KEYWORDS = {"true": True, "false": False, "null": None}
_OPERANDS = (
    "{'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', "
    "NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}"
)
# By name and number of arguments: what the macro does, and how many variables it declares.
_MACROS = {
    ("all", 2): ("all", 1),
    ("all", 3): ("all", 2),
    ("exists", 2): ("exists", 1),
    ("exists", 3): ("exists", 2),
    ("exists_one", 2): ("existsOne", 1),
    ("exists_one", 3): ("existsOne", 2),
    ("existsOne", 2): ("existsOne", 1),
    ("existsOne", 3): ("existsOne", 2),
    ("filter", 2): ("filter", 1),
    ("map", 2): ("map", 1),
    ("map", 3): ("map", 1),
    ("transformList", 3): ("map", 2),
    ("transformList", 4): ("map", 2),
    ("transformMap", 3): ("transformMap", 2),
    ("transformMap", 4): ("transformMap", 2),
    ("transformMapEntry", 3): ("transformMapEntry", 2),
    ("transformMapEntry", 4): ("transformMapEntry", 2),
    ("optMap", 2): ("optMap", 1),
    ("optFlatMap", 2): ("optFlatMap", 1),
}


def parse(source: str, extra_macros: frozenset[str] = frozenset()) -> Node:
    """`extra_macros` may hold "bind" and "sortBy", which only some environments have."""
    if len(source) > MAX_LENGTH:
        message = f"expression code point size exceeds limit: size: {len(source)}"
        raise CompileError.at(source, [(-1, f"{message}, limit {MAX_LENGTH}")])
    parser = _Parser(source, extra_macros)
    tree = parser.expression()
    parser.expect(END)
    return tree


class _Parser:
    def __init__(self, source: str, extra_macros: frozenset[str]) -> None:
        self.source = source
        self.extra_macros = extra_macros
        self.tokens = tokenize(source)[::-1]  # the next one is last
        self.nesting = 0

    def fail(self, offset: int, message: str) -> NoReturn:
        raise CompileError.at(self.source, [(offset, message)])

    def unexpected(self, token: Token, wanted: str) -> NoReturn:
        if token[0] == "backquoted":
            self.fail(token[2], "unsupported syntax: '`'")
        self.fail(token[2], f"Syntax error: mismatched input '{token[1]}' expecting {wanted}")

    def accept(self, kind: str) -> bool:
        if self.tokens[-1][0] != kind:
            return False
        self.tokens.pop()
        return True

    def expect(self, kind: str) -> Token:
        token = self.tokens.pop()
        if token[0] == END and kind in ")]}":
            self.fail(token[2], f"Syntax error: missing '{kind}' at '{END}'")
        if token[0] != kind:
            self.unexpected(token, {END: END, "name": "IDENTIFIER"}.get(kind, f"'{kind}'"))
        return token

    def node(self, kind: str, value: Any, args: Sequence[Node], offset: int) -> Node:
        node = Node(kind, value, args, offset)
        for arg in args:
            if arg.height >= node.height:
                node.height = arg.height + 1
        if node.height > MAX_HEIGHT:
            self.fail(-1, "max recursion depth exceeded")
        return node

    def expression(self) -> Node:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            self.fail(-1, f"expression recursion limit exceeded: {MAX_NESTING}")
        node = self.binary(1)
        if self.tokens[-1][0] == "?":
            offset = self.tokens.pop()[2]
            chosen = self.binary(1)
            self.expect(":")
            node = self.node("call", "_?_:_", (node, chosen, self.expression()), offset)
        self.nesting -= 1
        return node

    def binary(self, lowest: int) -> Node:
        node = self.unary()
        while (level := _PRECEDENCE.get(self.tokens[-1][0], 0)) >= lowest:
            symbol, _, offset = self.tokens.pop()
            args = [node, self.binary(level + 1)]
            if symbol == "&&" or symbol == "||":
                while self.accept(symbol):
                    args.append(self.binary(level + 1))
                node = self.node("logic", f"_{symbol}_", args, offset)
            else:
                node = self.node("call", "@in" if symbol == "in" else f"_{symbol}_", args, offset)
        return node

    def unary(self) -> Node:
        symbol, _, offset = self.tokens[-1]
        if symbol != "!" and (symbol != "-" or self.tokens[-2][0] in ("integer", "double")):
            return self.member(self.primary())
        count = 0
        while self.accept(symbol):
            count += 1
        node = self.member(self.primary())
        return self.node("call", f"{symbol}_", (node,), offset) if count % 2 else node

    def member(self, node: Node) -> Node:
        while True:
            symbol, _, offset = self.tokens[-1]
            if symbol == ".":
                self.tokens.pop()
                kind = "try" if self.accept("?") else "select"
                name = self.expect("name")[1]
                if kind == "select" and self.tokens[-1][0] == "(":
                    offset = self.tokens.pop()[2]
                    node = self.method(node, name, self.arguments(), offset)
                else:
                    node = self.node(kind, name, (node,), offset)
            elif symbol == "[":
                self.tokens.pop()
                function = "_[?_]" if self.accept("?") else "_[_]"
                node = self.node("call", function, (node, self.expression()), offset)
                self.expect("]")
            elif symbol == "{" and (type_name := dotted_name(node)):
                self.tokens.pop()
                self.entries(self.field_entry, "}")
                node = Node("message", type_name, (), offset)
            else:
                return node

    def primary(self) -> Node:
        kind, text, offset = token = self.tokens.pop()
        if kind == "name":
            return self.name(text, offset)
        if kind == "quoted":
            try:
                return Node("literal", unquote(text), (), offset)
            except ValueError as error:
                self.fail(offset, str(error))
        if kind == "integer" or kind == "double":
            return self.number(token, "", offset)
        if kind == "-" and self.tokens[-1][0] in ("integer", "double"):
            return self.number(self.tokens.pop(), "-", offset)
        if kind in _KEYWORDS:
            return Node("literal", _KEYWORDS[kind], (), offset)
        if kind == "(":
            node = self.expression()
            self.expect(")")
            return node
        if kind == "[":
            return self.node("list", None, self.entries(self.list_entry, "]"), offset)
        if kind == "{":
            return self.node("map", None, self.entries(self.map_entry, "}"), offset)
        if kind == ".":
            return self.name(*self.expect("name")[1:])
        self.unexpected(token, _OPERANDS)

    def name(self, name: str, offset: int) -> Node:
        if name in RESERVED:
            self.fail(offset, f"reserved identifier: {name}")
        if self.tokens[-1][0] != "(":
            return Node("ident", name, (), offset)
        offset = self.tokens.pop()[2]
        args = self.arguments()
        if name != "has" or len(args) != 1:
            return self.node("call", name, args, offset)
        if args[0].kind != "select":
            self.fail(args[0].offset, "invalid argument to has() macro")
        return self.node("has", args[0].value, args[0].args, offset)

    def number(self, token: Token, sign: str, offset: int) -> Node:
        kind, text, _ = token
        if kind == "double":
            if math.isinf(real := float(sign + text)):
                self.fail(offset, "invalid double literal")
            return Node("literal", real, (), offset)
        unsigned = text[-1] in "uU"
        digits = text.rstrip("uU").removeprefix("0x").lstrip("0")[:21] or "0"
        number = int(digits, 16 if text.startswith("0x") else 10)
        if unsigned:
            if number > MAX_UINT:
                self.fail(offset, "invalid uint literal")
            node = Node("literal", Uint(number), (), offset)
            return self.node("call", "-_", (node,), offset) if sign else node
        if number > (-MIN_INT if sign else MAX_INT):
            self.fail(offset, "invalid int literal")
        return Node("literal", -number if sign else number, (), offset)

    def arguments(self) -> list[Node]:
        if self.accept(")"):
            return []
        args = [self.expression()]
        while self.accept(","):
            args.append(self.expression())
        self.expect(")")
        return args

    def entries(self, entry: Callable[[], list[Node]], closer: str) -> list[Node]:
        nodes: list[Node] = []
        if not self.accept(","):
            while self.tokens[-1][0] != closer:
                nodes += entry()
                if not self.accept(","):
                    break
        self.expect(closer)
        return nodes

    def list_entry(self) -> list[Node]:
        return [self.maybe(self.accept("?"), self.expression())]

    def map_entry(self) -> list[Node]:
        optional, key = self.accept("?"), self.expression()
        self.expect(":")
        return [key, self.maybe(optional, self.expression())]

    def field_entry(self) -> list[Node]:
        self.accept("?")
        self.expect("name")
        self.expect(":")
        return [self.expression()]

    def maybe(self, optional: bool, node: Node) -> Node:
        return self.node("maybe", None, (node,), node.offset) if optional else node

    def method(self, target: Node, name: str, args: list[Node], offset: int) -> Node:
        macro, count = _MACROS.get((name, len(args)), ("", 0))
        if name in self.extra_macros:
            if name == "sortBy" and len(args) == 2:
                macro, count = name, 1
            elif name == "bind" and len(args) == 3 and dotted_name(target) == "cel":
                macro, count, target = name, 1, args.pop(1)
        if not macro:
            return self.node("method", name, (target, *args), offset)
        for variable in args[:count]:
            if variable.kind != "ident":
                problem = "is not an identifier" if name in ("map", "filter") else None
                self.fail(variable.offset, f"argument {problem or 'must be a simple name'}")
            if variable.value == "__result__":
                self.fail(variable.offset, "iteration variable overwrites accumulator variable")
        names = tuple(variable.value for variable in args[:count])
        if len(set(names)) < count:
            self.fail(args[1].offset, f"duplicate variable name: {names[0]}")
        return self.node("loop", Loop(macro, names), (target, *args[count:]), offset)
