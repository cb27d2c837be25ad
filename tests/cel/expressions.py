"""Random expressions over every function and macro, well typed or not."""

from pinnace.cel import types
from pinnace.cel.library.catalog import functions

LITERALS = {
    "bool": ["true", "false"],
    "int": ["0", "1", "-1", "2", "7", "9223372036854775807", "-9223372036854775808"],
    "uint": ["0u", "3u", "18446744073709551615u"],
    "double": ["0.0", "-1.5", "2.0", "1e308", "double('NaN')", "double('-Inf')"],
    "string": [
        *("''", "'a'", "'é b'", "'1'", "'1.2.3'", "'10.0.0.1'", "'::1/64'", "'1e3'", "'-5Ki'"),
        *("'%s'", "'%d%.2f'", "'https://a/b?c=d'", "'1h'", "'+01:00'", "'Asia/Tokyo'", "'a*'"),
    ],
    "bytes": ["b''", r"b'\xff'", "b'a'"],
    "null": ["null"],
    "duration": ["duration('0s')", "duration('-2562047h')", "duration('90m')"],
    "timestamp": [f"timestamp('{year}-01-01T00:00:00Z')" for year in ("0001", "2024", "9999")],
    "kubernetes.URL": ["url('https://a:1/b?c=d')"],
    "kubernetes.Quantity": ["quantity('1.5')", "quantity('2Ki')"],
    "kubernetes.Semver": ["semver('1.2.3-a')"],
    "kubernetes.NamedFormat": ["format.uri()", "format.date()", "format.labelValue()"],
    "net.IP": ["ip('::1')", "ip('10.0.0.1')"],
    "net.CIDR": ["cidr('10.0.0.0/8')"],
    "type": ["int", "list"],
}
PLAIN = [*types.ORDERED, types.INT, types.STRING, types.STRING, types.list_of(types.STRING)]
OVERLOADS = [
    overload
    for overloads in functions(True).values()
    for overload in overloads
    if "authorization" not in str([overload.result, *overload.params])
]


def match(pattern, wanted, bound):
    if isinstance(pattern, types.Variable):
        return bound.setdefault(pattern, wanted).same_as(wanted)
    return pattern.name == wanted.name and all(
        match(a, b, bound) for a, b in zip(pattern.params, wanted.params, strict=True)
    )


class Writer:
    """`leaves` are variables and fields, by the name of their type."""

    def __init__(self, random, leaves, overloads=OVERLOADS, mischief=0.1):
        self.random, self.leaves = random, leaves
        self.overloads, self.mischief = overloads, mischief

    def filled(self, pattern, bound):
        if pattern is types.DYN or isinstance(pattern, types.Variable):
            return bound.setdefault(pattern, self.random.choice(PLAIN))
        params = [self.filled(param, bound) for param in pattern.params]
        return types.Type(pattern.name, *params) if params else pattern

    def write(self, wanted, depth):
        roll = self.random.random()
        if roll < self.mischief:
            other = self.filled(self.random.choice(self.overloads).result, {})
            return f"dyn({self.write(other, depth - 1)})"
        if depth <= 0:
            return self.leaf(wanted)
        if roll < 0.3 and (macro := self.macro(wanted, depth - 1)):
            return macro
        for overload in self.random.sample(self.overloads, len(self.overloads)):
            bound = {}
            if match(overload.result, wanted, bound):
                args = [self.write(self.filled(p, bound), depth - 1) for p in overload.params]
                return spell(overload, args)
        return self.leaf(wanted)

    def leaf(self, wanted):
        if self.leaves.get(str(wanted)) and self.random.random() < 0.7:
            return self.random.choice(self.leaves[str(wanted)])
        if wanted.name in LITERALS:
            return self.random.choice(LITERALS[wanted.name])
        parts = [self.leaf(param) for param in wanted.params]
        if wanted.name == "list":
            return f"[{parts[0]}, {self.leaf(wanted.params[0])}]"
        return f"{{{parts[0]}: {parts[1]}}}" if wanted.name == "map" else f"optional.of({parts[0]})"

    def macro(self, wanted, depth):
        item, name = self.random.choice(PLAIN), f"v{depth}"
        leaves = self.leaves | {str(item): [name]}
        inner = Writer(self.random, leaves, self.overloads, self.mischief)
        source, test = self.write(types.list_of(item), depth), inner.write(types.BOOL, depth)
        if wanted is types.BOOL:
            quantifier = self.random.choice(["all", "exists", "exists_one"])
            joint = self.random.choice(["&&", "||"])
            return f"({source}.{quantifier}({name}, {test}) {joint} {self.write(wanted, depth)})"
        if wanted.name == "list":
            return f"{source}.map({name}, {test}, {inner.write(wanted.params[0], depth)})"
        if wanted.name == "optional_type":
            return f"{source}[?0].optMap({name}, {inner.write(wanted.params[0], depth)})"
        return None


def spell(overload, args):
    name = overload.name
    if overload.is_method:
        return f"({args[0]}).{name}({', '.join(args[1:])})"
    if "_" not in name and name != "@in":
        return f"{name}({', '.join(args)})"
    template = "_ in _" if name == "@in" else name
    return "(" + template.replace("_", "({})").format(*args) + ")"
