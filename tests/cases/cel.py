"""Validation rules (x-kubernetes-validations) and the CEL libraries they can call."""

from tests.cases._machinery import (
    BOOLEAN,
    INT_OR_STRING,
    INTEGER,
    NUMBER,
    SHORT_STRING,
    STRING,
    array_of,
    crd_version,
    evaluate,
    given,
    install,
    keyed_list_of,
    map_of,
    note_causes,
    object_of,
    pick,
    ruled,
    set_of,
    try_changes,
    try_schemas,
    try_specs,
    widget,
)

TEXT = object_of(s=SHORT_STRING)
RANGE = object_of(low=INTEGER, high=INTEGER)
NUMBERS = array_of(INTEGER, maxItems=8)
WORDS = array_of(SHORT_STRING, maxItems=8)


def texts(*values):
    return [{"s": value} for value in values]


def case_rules_run_where_they_are_declared(api):
    spec = ruled(
        object_of(
            low=INTEGER,
            high=INTEGER,
            items=array_of(ruled(INTEGER, "self > 0"), maxItems=4),
            sizes=map_of(ruled(INTEGER, "self < 10"), maxProperties=4),
        ),
        "self.low <= self.high",
    )
    root = ruled(object_of(spec=spec), "self.metadata.name.startsWith('widget-')")
    path = install(api, crd_version(root=root))
    try_specs(
        api,
        {"low": 1, "high": 1},
        {"low": 1},
        {"low": "1", "high": 0},
        {"low": 0, "high": 0, "items": [1, 0, -1], "sizes": {"a": 1, "b": 10}},
    )
    note_causes(api, try_specs(api, {"low": 2, "high": 1}))
    api.post(path, widget(api, "misnamed"))


def case_messages(api):
    install(
        api,
        crd_version(
            ruled(
                TEXT,
                {"rule": "self.s != 'a'", "message": "a is taken"},
                {"rule": "self.s != 'b'", "messageExpression": "self.s + ' is reserved'"},
                {"rule": "self.s != 'c'", "messageExpression": "''", "message": "fallback"},
                {"rule": "self.s != 'd'", "messageExpression": "'%s has %d'.format([self.s, 1])"},
            )
        ),
    )
    for spec in texts(*"abcde"):
        note_causes(api, try_specs(api, spec))


def case_reason_and_field_path(api):
    reasons = [
        "FieldValueInvalid",
        "FieldValueForbidden",
        "FieldValueRequired",
        "FieldValueDuplicate",
    ]
    install(
        api,
        crd_version(
            ruled(
                RANGE,
                *(
                    {"rule": f"self.low != {n}", "reason": reason, "fieldPath": ".high"}
                    for n, reason in enumerate(reasons)
                ),
            )
        ),
    )
    try_specs(api, *({"low": n} for n in range(5)))
    try_schemas(
        api,
        ruled(RANGE, {"rule": "true", "reason": "Because"}),
        ruled(RANGE, {"rule": "true", "fieldPath": ".absent"}),
    )


def case_transition_rules(api):
    path = install(
        api,
        crd_version(
            object_of(
                id=ruled(SHORT_STRING, {"rule": "self == oldSelf", "message": "is immutable"}),
                count=ruled(INTEGER, "self >= oldSelf"),
            )
        ),
    )
    api.post(path, widget(api, "one", {"id": "a", "count": 5}), keep=pick("spec"))
    note_causes(api, try_changes(api, "one", {"id": "b"}))
    try_changes(api, "one", {"count": 6}, {"count": 4}, {"id": None}, {"id": "b"})


def case_transition_rules_pair_list_items_by_key(api):
    row = object_of(name=SHORT_STRING, size=ruled(INTEGER, "self >= oldSelf"))
    try_schemas(api, array_of(row, maxItems=4))
    path = install(api, crd_version(object_of(rows=keyed_list_of(row, "name", maxItems=4))))
    given(api, path, widget(api, "one", {"rows": [{"name": "a", "size": 5}]}))
    try_changes(
        api,
        "one",
        {"rows": [{"name": "b", "size": 1}, {"name": "a", "size": 5}]},
        {"rows": [{"name": "b", "size": 9}, {"name": "a", "size": 4}]},
    )


def case_optional_old_self(api):
    rule = {
        "rule": "oldSelf.hasValue() ? self == oldSelf.value() + 1 : self == 0",
        "optionalOldSelf": True,
    }
    path = install(api, crd_version(object_of(step=ruled(INTEGER, rule))))
    try_specs(api, {"step": 1})
    given(api, path, widget(api, "one", {"step": 0}))
    try_changes(api, "one", {"step": 1}, {"step": 3})
    try_schemas(api, ruled(INTEGER, {"rule": "self > 0", "optionalOldSelf": True}))


def case_escaped_property_names(api):
    keys = ["namespace", "a-b", "a.b", "a/b", "a__b"]
    evaluate(
        api,
        object_of(**dict.fromkeys(keys, INTEGER)),
        [dict.fromkeys(keys, 1), {"namespace": 2, "a-b": 1, "a.b": 2}],
        [
            "self.__namespace__ == 1",
            "self.a__dash__b == 1",
            "self.a__dot__b == 1",
            "self.a__slash__b == 1",
            "has(self.a__underscores__b)",
        ],
    )


def case_rules_that_do_not_compile(api):
    try_schemas(
        api,
        *(
            ruled(RANGE, rule)
            for rule in (
                "self.low <",
                "self.absent == 1",
                "self.low == 'one'",
                "self.low + 1",
                "other > 1",
                "self.low.frobnicate()",
                "[1, 'a'].size() == 2",
                "",
                "self.low < 1.5",
                "[2, 1].sort() == [1, 2]",
                "quantity('1').sign() == 1",
                {"rule": "true", "messageExpression": "self.low"},
                {"rule": "true", "message": "a\nb"},
            )
        ),
    )


def case_unbounded_rules_are_too_costly(api):
    nested = "self.all(a, self.all(b, a == b || !a.contains(b)))"
    try_schemas(
        api,
        ruled(array_of(STRING), nested),
        ruled(WORDS, nested),
        array_of(ruled(STRING, "self.matches('^[a-z]+$')")),
        array_of(ruled(SHORT_STRING, "self.matches('^[a-z]+$')"), maxItems=100),
        ruled(array_of(INTEGER), "self.size() < 5"),
    )


def case_arithmetic_and_schema_types(api):
    evaluate(
        api,
        object_of(n=INTEGER, x=NUMBER, on=BOOLEAN, port=INT_OR_STRING),
        [
            {"n": -7, "x": 2.5, "on": True, "port": 80},
            {"n": 0, "x": 2, "on": False, "port": "http"},
        ],
        [
            "self.n / 2 == -3",
            "self.n % 2 == -1",
            "14 / self.n == -2",
            "self.x * 2.0 == 5.0",
            "int(self.x) == 2",
            "self.n < self.x",
            "self.n - 9223372036854775807 < 0",
            "self.on || 1 / self.n == 1",
            "type(self.port) == int",
            "self.port == 'http'",
            "uint(self.n) == 0u",
            "string(self.n) == '-7'",
        ],
    )


def case_macros(api):
    evaluate(
        api,
        object_of(ns=NUMBERS, m=map_of(INTEGER, maxProperties=4)),
        [{"ns": [1, 2, 3], "m": {"a": 1}}, {"ns": [], "m": {}}],
        [
            "self.ns.all(n, n < 3)",
            "self.ns.exists(n, n == 2)",
            "self.ns.exists_one(n, n > 2)",
            "self.ns.map(n, n * 2) == [2, 4, 6]",
            "self.ns.filter(n, n > 1).size() == 2",
            "2 in self.ns",
            "'a' in self.m",
            "has(self.m.a)",
            "self.m['a'] == 1",
            "self.ns[2] == 3",
        ],
    )


def case_strings_library(api):
    evaluate(
        api,
        TEXT,
        texts("Hello, World", " é "),
        [
            "self.s.lowerAscii() == 'hello, world'",
            "self.s.upperAscii() == ' é '",
            "self.s.split(', ') == ['Hello', 'World']",
            "self.s.indexOf('o') == 4",
            "self.s.lastIndexOf('o') == 8",
            "self.s.substring(7) == 'World'",
            "self.s.size() == 3",
            "self.s.replace('l', 'L', 2) == 'HeLLo, World'",
            "self.s.trim() == 'é'",
            "self.s.charAt(1) == 'e'",
            "self.s.endsWith('ld')",
            "'<%s>'.format([self.s]) == '< é >'",
        ],
    )


def case_joining_strings(api):
    evaluate(
        api,
        object_of(ws=WORDS),
        [{"ws": ["a", "b"]}, {"ws": []}],
        ["self.ws.join(', ') == 'a, b'", "self.ws.join() == 'ab'", "self.ws.join('-') == ''"],
    )


def case_lists_and_sets_libraries(api):
    evaluate(
        api,
        object_of(ns=NUMBERS, tags=set_of(INTEGER, maxItems=4)),
        [{"ns": [1, 2, 2, 5], "tags": [2, 1]}, {"ns": [3, 1], "tags": [3]}, {"ns": [], "tags": []}],
        [
            "self.ns.isSorted()",
            "self.ns.sum() == 10",
            "self.ns.min() == 1",
            "self.ns.max() == 3",
            "self.ns.indexOf(2) == 1",
            "self.ns.lastIndexOf(2) == -1",
            "self.tags == [1, 2]",
            "sets.contains(self.ns, [5, 1])",
            "sets.equivalent(self.ns, [5, 2, 1])",
            "sets.intersects(self.ns, [3, 4])",
        ],
    )


def case_regex_library(api):
    evaluate(
        api,
        TEXT,
        texts("a1 b22 c333", "none"),
        [
            "self.s.matches('[0-9]{3}')",
            "self.s.matches('^[a-z]+$')",
            "self.s.find('[0-9]+') == '1'",
            "self.s.find('[0-9]+') == ''",
            "self.s.findAll('[0-9]+') == ['1', '22', '333']",
            "self.s.findAll('[a-z]', 2) == ['n', 'o']",
        ],
    )
    try_schemas(api, ruled(TEXT, "self.s.matches('(')"), ruled(TEXT, "self.s.find('(?=a)') == ''"))


def case_url_library(api):
    evaluate(
        api,
        TEXT,
        texts("https://example.com:8443/a b?k=1&k=2", "/path", "example.com"),
        [
            "isURL(self.s)",
            "url(self.s).getScheme() == 'https'",
            "url(self.s).getPort() == '8443'",
            "url(self.s).getHost() == 'example.com:8443'",
            "url(self.s).getHostname() == ''",
            "url(self.s).getEscapedPath() == '/a%20b'",
            "url(self.s).getQuery() == {'k': ['1', '2']}",
        ],
    )


def case_quantity_library(api):
    evaluate(
        api,
        TEXT,
        texts("1Ki", "500m", "lots"),
        [
            "isQuantity(self.s)",
            "quantity(self.s).isInteger()",
            "sign(quantity(self.s)) == 1",
            "quantity(self.s).asInteger() == 1024",
            "quantity(self.s).asApproximateFloat() == 0.5",
            "quantity(self.s).isGreaterThan(quantity('1k'))",
            "quantity(self.s) == quantity('0.5')",
            "quantity(self.s).add(quantity('500m')).compareTo(quantity('1')) == 0",
            "quantity(self.s).sub(24).isLessThan(quantity('1k'))",
        ],
    )


def case_ip_and_cidr_libraries(api):
    evaluate(
        api,
        TEXT,
        texts("192.0.2.7", "::1", "192.0.2.7/24", "192.0.02.7"),
        [
            "isIP(self.s)",
            "isCIDR(self.s)",
            "ip(self.s).family() == 4",
            "ip(self.s).isLoopback()",
            "ip(self.s).isGlobalUnicast()",
            "cidr('192.0.2.0/24').containsIP(ip(self.s))",
            "cidr(self.s).prefixLength() == 24",
            "cidr(self.s).masked() == cidr('192.0.2.0/24')",
            "cidr('192.0.0.0/16').containsCIDR(self.s)",
        ],
    )


def case_semver_library(api):
    evaluate(
        api,
        TEXT,
        texts("1.10.3", "2.0.0-rc.1", "v1.2"),
        [
            "isSemver(self.s)",
            "isSemver(self.s, true)",
            "semver(self.s).major() == 1",
            "semver(self.s, true).minor() == 2",
            "semver(self.s).patch() == 3",
            "semver(self.s).isGreaterThan(semver('1.9.0'))",
            "semver(self.s).isLessThan(semver('2.0.0'))",
            "semver(self.s).compareTo(semver('1.10.3')) == 0",
        ],
    )


def case_format_library(api):
    evaluate(
        api,
        TEXT,
        texts("web-1", "a.b", "example.com/Name", "1st-"),
        [
            *(
                f"!format.{name}().validate(self.s).hasValue()"
                for name in (
                    "dns1123Label",
                    "dns1123Subdomain",
                    "dns1035Label",
                    "qualifiedName",
                    "labelValue",
                    "dns1123LabelPrefix",
                )
            ),
            "format.named('dns1123Label').hasValue()",
            "format.named('unheardOf').hasValue()",
        ],
    )


def case_optionals(api):
    evaluate(
        api,
        object_of(inner=TEXT, ns=NUMBERS),
        [{"inner": {"s": "x"}, "ns": [4]}, {"inner": {}, "ns": []}, {}],
        [
            "self.?inner.s.hasValue()",
            "self.?inner.?s.orValue('none') == 'none'",
            "self.?inner.s.value() == 'x'",
            "self.ns[?0].orValue(0) == 4",
            "has(self.inner.s)",
            "self.?inner.s.or(optional.of('y')).value() == 'y'",
            "self.?ns.optMap(ns, ns.size()).orValue(-1) == 0",
        ],
    )


def case_two_variable_comprehensions(api):
    evaluate(
        api,
        object_of(ns=NUMBERS, m=map_of(INTEGER, maxProperties=4)),
        [{"ns": [0, 1, 2], "m": {"a": 1, "b": 2}}, {"ns": [5, 1], "m": {"a": 0}}],
        [
            "self.ns.all(i, n, i == n)",
            "self.ns.existsOne(i, n, i == n)",
            "self.m.all(k, v, v > 0)",
            "self.m.exists(k, v, k == 'a' && v == 0)",
            "self.ns.transformList(i, n, i + n) == [5, 2]",
            "self.m.transformMap(k, v, v * 2) == {'a': 2, 'b': 4}",
        ],
    )


def case_durations_and_timestamps(api):
    evaluate(
        api,
        object_of(wait=STRING | {"format": "duration"}, at=STRING | {"format": "date-time"}),
        [
            {"wait": "90m", "at": "2024-02-29T23:00:00Z"},
            {"wait": "10s", "at": "2024-03-01T01:00:00+02:00"},
        ],
        [
            "self.wait > duration('1h')",
            "self.wait.getMinutes() == 90",
            "self.at.getMonth() == 1",
            "self.at == timestamp('2024-02-29T23:00:00Z')",
            "(self.at + self.wait).getDate() == 1",
            "self.at.getHours('+02:00') == 1",
            "self.at.getDayOfWeek() == 4",
            "self.at - timestamp('2024-02-29T00:00:00Z') == duration('23h')",
            "string(self.wait) == '5400s'",
        ],
    )
