"""Seeded random tokens and policies, against simple models."""

import itertools
import random

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pinnace.kinds.rbac.rules import uncovered
from pinnace.meta.memo import Memo
from pinnace.registry.call import Call
from pinnace.registry.user import User
from tests.auth.wired import bearing, put, wire
from tests.cases._identities import pack

GROUP = "rbac.authorization.k8s.io"
ACCOUNT = {"kind": "ServiceAccount", "metadata": {"name": "robot", "namespace": "a", "uid": "1"}}
VERBS, GROUPS, NAMES = ("get", "list"), ("", "apps"), ("x", "y")
RESOURCES = ("pods", "pods/log", "jobs/log")
QUESTIONS = list(itertools.product(VERBS, GROUPS, RESOURCES, ("", *NAMES)))


async def issuing(folder, curve):
    key = ec.generate_private_key(curve).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    (folder / "key").write_bytes(key)
    oidc = "--oidc-issuer-url=https://127.0.0.1:1", "--oidc-client-id=a"
    _, registry, access = await wire(
        folder, f"--service-account-signing-key-file={folder}/key", *oidc
    )
    await put(registry, "serviceaccounts", ACCOUNT)

    def issue():
        return registry.token_issuer.issue(ACCOUNT, {"expirationSeconds": 600}, [], "1")["token"]

    return issue, lambda token: access.authentication.authenticate(bearing(token))


@pytest.mark.parametrize(
    "curve", [ec.SECP256R1(), ec.SECP384R1(), ec.SECP521R1()], ids=lambda curve: curve.name
)
async def test_every_issued_token_is_accepted(tmp_path, curve):
    issue, authenticate = await issuing(tmp_path, curve)
    for _ in range(30):
        assert (await authenticate(issue())).name == "system:serviceaccount:a:robot"


async def test_no_damaged_token_is_accepted(tmp_path):
    issue, authenticate = await issuing(tmp_path, ec.SECP256R1())
    token, chance = issue(), random.Random(1)
    for _ in range(3000):
        # The last character has spare bits, which do not change the signature.
        at = chance.randrange(len(token) - 2)
        damaged = token[:at] + chance.choice(["", ".", "A", "=", "é", "AA"]) + token[at + 1 :]
        assert damaged == token or await authenticate(damaged) is None
    head, claims, signature = token.split(".")
    for odd in (b"null", b"1e999", b"{}", b"[]", b"[" * 1020 + b"]" * 1020, b"[" * 9999):
        odd_head, odd_claims = pack(b'{"alg":%b}' % odd), pack(b'{"iss":%b}' % odd)
        assert await authenticate(f"{odd_head}.{claims}.{signature}") is None
        assert await authenticate(f"{head}.{odd_claims}.{signature}") is None


def random_rule(chance):
    def some(*values):
        return chance.sample(values, chance.randint(1, 2))

    rule = {
        "verbs": some(*VERBS, "*"),
        "apiGroups": some(*GROUPS, "*"),
        "resources": some(*RESOURCES, "*", "*/log"),
    }
    return rule | {"resourceNames": some(*NAMES)} if chance.random() < 0.4 else rule


def allows(rules, verb, group, resource, name):
    patterns = {resource, "*", "*/log" if resource.endswith("/log") else "*"}
    return any(
        {verb, "*"} & set(rule["verbs"])
        and {group, "*"} & set(rule["apiGroups"])
        and patterns & set(rule["resources"])
        and name in rule.get("resourceNames", [name])
        for rule in rules
    )


def test_rules_that_are_covered_allow_nothing_new():
    chance, covered = random.Random(2), 0
    for _ in range(2000):
        held, wanted = [random_rule(chance) for _ in range(3)], [random_rule(chance)]
        missing = list(uncovered(held, wanted))
        covered += not missing
        for question in QUESTIONS:
            assert allows(held + missing, *question) == allows(held + wanted, *question)
    assert covered > 100


async def test_rbac_follows_every_change(tmp_path):
    _, registry, _ = await wire(tmp_path)
    chance, stored, outcomes = random.Random(3), {}, set()
    users = [User("u", groups=("g",)), User("g"), User("system:serviceaccount:a:u")]

    def is_subject(user, subject, namespace):
        if subject["kind"] == "Group":
            return subject["name"] in user.groups
        prefix = "" if subject["kind"] == "User" else f"system:serviceaccount:{namespace}:"
        return user.name == prefix + subject["name"]

    def rules_of(user, namespace):
        for (plural, scope, _), obj in stored.items():
            named = any(is_subject(user, each, scope) for each in obj.get("subjects", ()))
            if plural.endswith("bindings") and scope in ("", namespace) and named:
                kind, name = obj["roleRef"]["kind"], obj["roleRef"]["name"]
                key = ("roles", scope, name) if kind == "Role" else ("clusterroles", "", name)
                yield from stored.get(key, {}).get("rules", ())

    for _ in range(300):
        namespace, name = chance.choice(["", "a", "b"]), chance.choice(NAMES)
        plural = ("" if namespace else "cluster") + chance.choice(["roles", "rolebindings"])
        obj = {"metadata": {"name": name} | ({"namespace": namespace} if namespace else {})}
        if plural.endswith("roles"):
            obj["rules"] = [random_rule(chance)]
        else:
            kind = chance.choice(["Role", "ClusterRole"]) if namespace else "ClusterRole"
            obj["roleRef"] = {"kind": kind, "name": chance.choice(NAMES)}
            obj["subjects"] = [
                {"kind": each, "name": chance.choice("ug")}
                for each in chance.choices(["User", "Group", "ServiceAccount"], k=2)
            ]
        record = await put(registry, f"{plural}.{GROUP}", obj)
        stored[plural, namespace, name] = obj
        if chance.random() < 0.3:
            await registry.store.collection(f"{plural}.{GROUP}").delete(record)
            del stored[plural, namespace, name]
        for user, within in itertools.product(users, ("", "a")):
            rules = list(rules_of(user, within))
            for verb, group, resource, name in chance.sample(QUESTIONS, 8):
                plural, _, part = resource.partition("/")
                call = Call(user, verb, group, "v1", plural, within, name, part)
                allowed = (await registry.authorizer.authorize(call)).allowed
                assert allowed == allows(rules, verb, group, resource, name)
                outcomes.add(allowed)
    assert outcomes == {True, False}


def test_a_memo_stays_within_its_budget():
    memo = Memo(1 << 20)
    for number in range(1000):
        memo.remember(f"{number}{'x' * 10_000}", number)
        assert 0 < sum(map(len, memo)) <= 1 << 20
