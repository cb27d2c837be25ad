"""CEL itself, word for word: results, errors at run time, errors when compiled, and estimates."""

# ruff: noqa: E501

import re

from tests.cases._machinery import (
    BOOLEAN,
    INT_OR_STRING,
    INTEGER,
    NUMBER,
    SHORT_STRING,
    STRING,
    array_of,
    crd_version,
    install,
    keyed_list_of,
    map_of,
    note_causes,
    object_of,
    ruled,
    set_of,
    try_definition,
    widget,
)

ROW = object_of(name=SHORT_STRING, size=INTEGER, tags=array_of(SHORT_STRING, maxItems=3))
SUBJECT = object_of(
    s=SHORT_STRING,
    n=INTEGER,
    x=NUMBER,
    on=BOOLEAN,
    port=INT_OR_STRING | {"maxLength": 16},
    ws=array_of(SHORT_STRING, maxItems=8),
    tags=set_of(INTEGER, maxItems=8),
    rows=keyed_list_of(ROW, "name", maxItems=8),
    others=keyed_list_of(ROW, "name", maxItems=8),
    m=map_of(SHORT_STRING, maxProperties=8),
    maybe=INTEGER | {"nullable": True},
    absent=SHORT_STRING,
    data=SHORT_STRING | {"format": "byte"},
    day=STRING | {"format": "date"},
    wait=STRING | {"format": "duration"},
    namespace=SHORT_STRING,
)
SPEC = {
    "s": "Hé wo",
    "n": 3,
    "x": 2,
    "on": True,
    "port": "http",
    "ws": ["b", "a"],
    "tags": [2, 1],
    "rows": [{"name": "a", "size": 1}, {"name": "b", "size": 2}],
    "others": [{"name": "b", "size": 2}, {"name": "a", "size": 1}],
    "m": {"k": "v"},
    "maybe": None,
    "data": "aGk=",
    "day": "2024-02-29",
    "wait": "2 days 3h",
    "namespace": "here",
}


def each(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(" ; ")]


def show(api, text):
    """Records what each expression prints as, or the error that it gives."""
    rules = []
    for index, expression in enumerate(each(text)):
        printed = f"'{index}: %s'.format([dyn({expression})])"
        rule = f"[{expression}].size() == 0"
        rules.append({"rule": rule, "messageExpression": printed})
    path = install(api, crd_version(ruled(SUBJECT, *rules)))
    note_causes(api, api.post(path, widget(api, "one", SPEC)))


def refuse(api, text):
    answer = try_definition(api, crd_version(ruled(SUBJECT, *each(text))))
    api.note(
        "errors", [c["message"].partition("null}: ")[2] for c in answer.json["details"]["causes"]]
    )


def case_numbers(api):
    show(
        api,
        """
        self.n / 0 ; self.n % 0 ; 9223372036854775807 + self.n ; -self.n % 2 ; 0u - uint(self.n)
        uint(-self.n) ; self.x / 0.0 ; -self.x / 0.0 ; self.x * 500000.0 ; self.x * 1e-5
        self.x * 61728.25 ; int(self.x * 1e19) ; int(self.s) ; double(self.s) ; bool(self.s)
        self.x < double('NaN') ; double('NaN') == double('NaN') ; dyn(self.n) == 3.0 ; dyn(1) == self.on
        self.n < 4u ; int('+3') + self.n ; uint(self.x + 0.9) ; type(self.x) ; 0x1F + self.n
        [self.x, 1e21] ; '%.2f %e %x %o %b'.format([1234.565, 12.5, 255, 8, self.on]) ; -0.0 * self.x
        '%f'.format([double('Infinity')]) ; '%.1e %X'.format([0.00012, self.s]) ; {'a': self.n}
        """,
    )


def case_values_from_a_schema(api):
    show(
        api,
        """
        self.absent ; has(self.maybe) ; self.maybe ; self.data ; self.day ; self.wait ; self.namespace
        self.tags == [1, 2] ; [1, 2] == self.tags ; self.tags + [3, 1] ; dyn(self.rows) == self.others
        (self.rows + self.rows).size() ; self.ws[2] ; self.ws[-1] ; self.m['z'] ; self.m.z ; self.m
        self.port + 1 ; self.port > 1 ; self.port.size() ; self.port.x ; has(self.port.x) ; !self.port
        self.port ? 1 : 2 ; self.port && true ; self.port && false ; self.port.all(c, true) ; -self.port
        dyn(self.n).startsWith('a') ; dyn(self.n).lowerAscii() ; dyn(self.n).size() ; type(self)
        self.?absent.orValue('z') ; self.?absent.value() ; [?self.?absent, ?self.?s] ; self.ws.first().value()
        {?'a': self.?absent, 'b': self.s} ; self.?n.optFlatMap(n, optional.of(n + 1)).value()
        self.m.transformMapEntry(k, v, {v: k}) ; self.ws.transformMapEntry(i, w, {1: w})
        self.rows.map(r, r.size > 1, r.name) ; self.rows.exists(r, r.tags.size() > 0 || r.size == 2)
        self.rows.all(r, r.tags.size() > 0) ; optional.ofNonZeroValue(self.n - 3).hasValue()
        """,
    )


def case_text(api):
    show(
        api,
        r"""
        self.s.charAt(5) ; self.s.charAt(6) ; self.s.indexOf('', 9) ; self.s.indexOf('o', 9)
        self.s.indexOf('o', -1) ; self.s.lastIndexOf('o', 3) ; self.s.lastIndexOf('o', 9)
        self.s.substring(3, 1) ; self.s.substring(1, 9) ; self.s.split('') ; self.s.split('', 2)
        self.s.split(' ', 0) ; self.s.split(' ', 1) ; self.s.replace('', '-') ; self.s.replace('', '-', 2)
        strings.quote(self.s + '\t"') ; bytes(self.s).size() ; self.s.findAll('w*') ; self.s.find('\\pL+')
        self.s.matches(self.s + '(') ; self.s.find(self.s + '[') ; self.s.matches('(?i)^hÉ') ; r'\n' + "\x41\101"
        self.s.format([1]) ; (self.s + '%d').format([1.5]) ; (self.s + '%').format([1]) ; (self.s + '%s').format([])
        self.ws.max() ; [self.n].filter(n, false).min() ; self.ws.isSorted() ; [self.wait].sum()
        format.uri().validate(self.s).value() ; format.dns1123LabelPrefix().validate('a-').hasValue()
        format.uuid().validate(self.s).value() ; format.byte().validate('aGk').hasValue()
        format.datetime().validate('2024-01-01t01:02:03z').hasValue() ; format.date().validate('2023-02-29').value()
        """,
    )


def case_times(api):
    show(
        api,
        """
        timestamp('2024-03-10T01:30:00.120-08:00') ; self.day.getHours('America/Los_Angeles')
        self.day.getHours('Nowhere/Else') ; self.day.getDayOfYear() ; self.day.getMinutes('-02:30')
        timestamp(self.s) ; duration(self.s) ; timestamp('9999-12-31T23:59:59Z') + self.wait
        duration('-1.5ms') ; duration('1500ms').getMilliseconds() ; int(self.wait) ; timestamp(self.n)
        self.day - timestamp('0001-01-01T00:00:00Z') ; timestamp('0001-01-01T00:00:00Z').getFullYear('-01:00')
        """,
    )


def case_parsed_values(api):
    show(
        api,
        """
        url(self.s) == url('/') ; url('https://[::1]:80/é?a=b+c&d#f').getHostname() ; isURL('a:b') ; isURL('//a')
        url('https://a/é%2f').getEscapedPath() ; url('/?a=b+c&d&e=%zz').getQuery() ; url('http://a b/') == url('/')
        url('http://a:b/') == url('/') ; url('HTTP://u:p@a:/').getHost() ; isURL('https://a#b') ; isURL('/%zz')
        quantity('2.0').isInteger() ; quantity('2000m').isInteger() ; quantity('1.5k').isInteger()
        quantity('1.5Ki').isInteger() ; quantity('1e30').isInteger() ; quantity('1Ei').isInteger()
        quantity('500m').add(quantity('500m')).isInteger() ; quantity('0.5').asInteger() ; quantity('0m').isInteger()
        quantity('100Ti').isInteger() ; quantity('1.5e3').isInteger() ; quantity('1000000000000000000').isInteger()
        quantity(self.s).isInteger() ; quantity('1Gi').sub(1).asInteger() ; quantity('1.5Gi').asApproximateFloat()
        string(ip('2001:DB8:0:0::1')) ; ip.isCanonical('2001:DB8::1') ; ip('fe80::1%eth0').family()
        ip('::ffff:1.2.3.4').family() ; ip('ff02::1').isLinkLocalMulticast() ; ip('255.255.255.255').isGlobalUnicast()
        string(cidr('10.1.2.3/12').masked()) ; isCIDR('10.0.0.0/08') ; cidr('::/0').containsIP('1.2.3.4')
        semver('1.0.0-a.2').isLessThan(semver('1.0.0-a.b')) ; semver('1.0.0+a') == semver('1.0.0+b')
        semver('01.0.0').major() ; semver('1.0').major() ; semver('v01.2', true).major() ; isSemver('1.0.0-01')
        semver('1-a', true).major() ; type(url('/')) ; type(ip('::')) == net.IP ; type(optional.none())
        """,
    )


def case_compile_errors(api):
    refuse(
        api,
        """
        self.n + ; (self.n ; self.n == 1 ? true ; self.zz ; self.n.x ; has(self) ; has(self.zz) ; nothing(1)
        self.ws.all(1, true) ; self.ws.map(a.b, 1) ; self.ws.all(w, 1) ; self.n.all(w, true) ; self.n || true
        self.ws.filter(w, 1) == [] ; self.ws.exists_one(w, w) ; self.m.all(k, k, true) ; self.n == null
        self.s.size(1) > 0 ; size(self.n) > 0 ; [1, 2.0] == [] ; {'a': 1, 'b': 'c'}.size() > 0 ; {1: 1, 'a': 1} == {}
        duration('1x') > self.wait ; timestamp('x') > self.day ; self.s.matches('[') ; self.s.find('(') == ''
        int('x') == 1 ; '%d'.format(['a']) == '' ; '%s'.format([1, 2]) == '' ; '%z'.format([1]) == ''
        9223372036854775808 > 0 ; 1e999 > 0.0 ; if ; self.ws.sortBy(w, w) == [] ; cel.bind(a, 1, a == 1) ; Thing{a: 1}
        [?1] == [] ; self.ws['a'] == '' ; self.on ? 1 : 'a' ; dyn(true) ; 'é' + 1 ; self.`a-b` ; self.s.reverse() == ''
        """,
    )


def case_estimates(api):
    """Over a long list each estimate passes the limit, and the refusal states it to the unit."""
    for text in each(
        """
        self.ws.all(w, w.contains('ab') && w.startsWith(self.s)) ; self.m.exists(k, k.matches('^a+b+$'))
        self.rows.exists_one(r, r.tags.exists(t, t == r.name)) ; self.ws.map(w, w + 'x').exists(w, w == self.s)
        self.rows.all(r, r.tags.all(t, r.size > 0))
        self.rows.filter(r, r.size > 1).all(r, r.tags.size() > 0) ; self.ws.join(', ').lowerAscii() == self.s
        self.s.split('/').all(p, p.size() < 5) ; self.s.replace('a', 'bcd').indexOf('x') > 0 ; self.s in self.ws
        self.ws.isSorted() && self.tags.sum() > 0 ; sets.equivalent(self.tags, [1, 2]) ; self.rows == self.rows
        self.m.all(k, v, v.find('[a-z]+') != k) ; self.ws.transformMap(i, w, w.trim()).size() > 0
        self.?s.orValue('') == 'abc' || self.?n.optMap(n, n + 1).hasValue() ; self.port == 'http' ; type(self.port) == string
        isURL(self.s) && url(self.s).getHost() == 'a' ; cidr(self.s).containsIP(self.s) && ip(self.s) == ip('::')
        quantity(self.s).isLessThan(quantity('1')) ; format.labelValue().validate(self.s).hasValue()
        (self.on ? self.s : 'abc').endsWith(self.m['k']) ; {'a': self.s}['a'] < string(self.data) ; has(self.m.k)
        self.wait > duration('1s') && self.x == 1.0 ; '%s'.format([self.n]) == self.ws[0] ; isSemver(self.s)
        """
    ):
        schema = array_of(ruled(SUBJECT, f"({text}) && self.n > 0"), maxItems=5_000_001)
        causes = try_definition(api, crd_version(schema)).json["details"]["causes"]
        api.note("estimate", f"{text}: {re.findall('factor of (.*?x)', str(causes))}")
