"""Builds the trusted OpenID issuers, from an AuthenticationConfiguration or the --oidc flags."""

import re
import ssl
from collections.abc import Collection, Sequence
from urllib.parse import urlsplit

from pinnace.auth.jwt import ALGORITHMS
from pinnace.auth.oidc.claims import Claim, ClaimRules, Expression
from pinnace.auth.oidc.provider import Provider
from pinnace.auth.oidc.tokens import TrustedIssuer
from pinnace.cel.errors import CompileError
from pinnace.cel.program import Environment
from pinnace.cel.types import BOOL, DYN, STRING, list_of, map_of, struct
from pinnace.meta import names
from pinnace.meta.objects import Object
from pinnace.server.files import Section, load
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options
from pinnace.transport.client import Client
from pinnace.transport.remote import ClientTls, Remote
from pinnace.transport.tls import TlsError, parse_certificates

_STRINGS = list_of(STRING)
_USER = {"username": STRING, "uid": STRING, "groups": _STRINGS, "extra": map_of(STRING, _STRINGS)}
_ON_CLAIMS = Environment({"claims": map_of(STRING, DYN)}, stored=True)
_ON_USER = Environment({"user": struct("kubernetes.UserInfo", _USER)}, stored=True)


def issuers_of_flags(options: Options, client: Client) -> dict[str, TrustedIssuer]:
    url, claim = options.oidc_issuer_url, options.oidc_username_claim
    if not url or not options.oidc_client_id:
        raise OptionError("the --oidc flags need both --oidc-issuer-url and --oidc-client-id")
    if not set(options.oidc_signing_algs) <= set(ALGORITHMS):
        raise OptionError(f"--oidc-signing-algs takes some of {', '.join(ALGORITHMS)}")
    prefix = options.oidc_username_prefix or ("" if claim == "email" else f"{url}#")
    issuer = {"url": url, "audiences": [options.oidc_client_id]}
    if path := options.oidc_ca_file:
        issuer["certificateAuthority"] = load("oidc-ca-file", path, _authorities)
    entry: Object = {
        "issuer": issuer,
        "claimMappings": {
            "username": {"claim": claim, "prefix": "" if prefix == "-" else prefix},
            "groups": {"claim": options.oidc_groups_claim, "prefix": options.oidc_groups_prefix},
        },
        "claimValidationRules": [
            {"claim": name, "requiredValue": value}
            for name, value in options.oidc_required_claim.items()
        ],
    }
    try:
        file = Section({"jwt": [entry]}, "", "jwt")
        return issuers_of(file, options, client, options.oidc_signing_algs)
    except ValueError as error:
        raise OptionError(f"the --oidc flags: {str(error).removeprefix('jwt[0].')}") from None


def _authorities(pem: bytes) -> str:
    if not (found := parse_certificates(pem)):
        raise ValueError("it holds no PEM certificate")
    return "".join(map(ssl.DER_cert_to_PEM_cert, found))


def issuers_of(
    file: Section, options: Options, client: Client, algorithms: Sequence[str] = ALGORITHMS
) -> dict[str, TrustedIssuer]:
    """By URL. Raises ValueError."""
    issuers: dict[str, TrustedIssuer] = {}
    for entry in file.sections(
        "jwt", "issuer", "claimValidationRules", "claimMappings", "userValidationRules"
    ):
        issuer = entry.section(
            "issuer", "url", "discoveryURL", "certificateAuthority", "audiences",
            "audienceMatchPolicy",
        )  # fmt: skip
        provider = _provider(issuer, client, [*issuers, *options.service_account_issuer])
        audiences = issuer.texts("audiences")
        if not audiences:
            raise issuer.error("audiences", "at least one is required")
        issuer.choice("audienceMatchPolicy", "MatchAny", *[""] * (len(audiences) == 1))
        issuers[provider.issuer] = TrustedIssuer(provider, audiences, algorithms, _rules(entry))
    return issuers


def _provider(issuer: Section, client: Client, taken: Collection[str]) -> Provider:
    url = issuer.text("url", required=True)
    if url in taken:
        raise issuer.error("url", "is already an issuer, here or of service account tokens")
    for member in ("url", "discoveryURL"):
        parts = urlsplit(issuer.text(member) or url)
        if parts.scheme != "https" or "@" in parts.netloc or parts.query or parts.fragment:
            raise issuer.error(member, "must be an https URL with no user, query or fragment")
    tls = ClientTls(issuer.text("certificateAuthority").encode())
    try:
        tls.context()
    except TlsError:
        raise issuer.error("certificateAuthority", "holds no valid PEM certificate") from None
    well_known = f"{url.removesuffix('/')}/.well-known/openid-configuration"
    return Provider(url, Remote(issuer.text("discoveryURL") or well_known, tls), client)


def _rules(entry: Section) -> ClaimRules:
    mappings = entry.section("claimMappings", "username", "groups", "uid", "extra")
    username = _value(mappings, "username", prefixed=True)
    if username is None:
        raise mappings.error("username", "a claim or an expression is required")
    extra: dict[str, Expression] = {}
    for mapping in mappings.sections("extra", "key", "valueExpression"):
        extra[_extra_key(mapping, extra)] = _expression(mapping, "valueExpression")
    required, checks = _claim_checks(entry)
    # Otherwise whoever may type any address at the provider could be anyone here.
    if _reads(username, "email") and not any(
        _reads(each, "email_verified") for each in (username, *extra.values(), *checks)
    ):
        raise mappings.error(
            "username.expression",
            "claims.email_verified must be used in claimMappings.username.expression or "
            "claimMappings.extra[*].valueExpression or claimValidationRules[*].expression when "
            "claims.email is used in claimMappings.username.expression",
        )
    user_checks = entry.sections("userValidationRules", "expression", "message")
    return ClaimRules(
        username,
        _value(mappings, "groups", prefixed=True),
        _value(mappings, "uid", prefixed=False),
        extra,
        required,
        checks,
        [_check(rule, _ON_USER) for rule in user_checks],
    )


def _claim_checks(entry: Section) -> tuple[dict[str, str], list[Expression]]:
    required: dict[str, str] = {}
    checks = []
    members = "claim", "requiredValue", "expression", "message"
    for rule in entry.sections("claimValidationRules", *members):
        claim = rule.text("claim")
        for member in members[2:] if claim else members[:2]:
            if rule.text(member):
                raise rule.error(member, "a rule has claim and requiredValue, or an expression")
        if claim in required:
            raise rule.error("claim", "is given twice")
        if claim:
            required[claim] = rule.text("requiredValue")
        else:
            checks.append(_check(rule, _ON_CLAIMS))
    return required, checks


def _value(mappings: Section, name: str, prefixed: bool) -> Claim | Expression | None:
    mapping = mappings.section(name, "claim", "expression", *["prefix"] * prefixed)
    if mapping.text("expression"):
        if mapping.text("claim") or "prefix" in mapping:
            raise mapping.error("expression", "cannot be given with a claim or a prefix")
        return _expression(mapping, "expression")
    if not mapping.text("claim"):
        return None
    if prefixed and "prefix" not in mapping:
        raise mapping.error("prefix", 'is required with a claim; "" is no prefix')
    return Claim(mapping.text("claim"), mapping.text("prefix"))


def _extra_key(mapping: Section, taken: Collection[str]) -> str:
    key = mapping.text("key", required=True)
    domain, _, path = key.partition("/")
    if names.dns_subdomain(domain) or not re.fullmatch("[a-z0-9/._~%!$&'()*+,;=:-]+", path):
        raise mapping.error("key", "must be a lower-case domain and path, such as example.com/team")
    if f".{domain}".endswith((".k8s.io", ".kubernetes.io")):
        raise mapping.error("key", "k8s.io, kubernetes.io and their subdomains are reserved")
    if key in taken:
        raise mapping.error("key", "is given twice")
    return key


def _expression(section: Section, name: str, environment: Environment = _ON_CLAIMS) -> Expression:
    source = section.text(name, required=True)
    try:
        return Expression(source, environment.compile(source), section.text("message"))
    except CompileError as error:
        raise section.error(name, f"compilation failed: {error}") from None


def _check(rule: Section, environment: Environment) -> Expression:
    check = _expression(rule, "expression", environment)
    if check.program.type not in (BOOL, DYN):
        raise rule.error("expression", "must evaluate to bool")
    return check


def _reads(value: Claim | Expression, claim: str) -> bool:
    return isinstance(value, Expression) and bool(re.search(rf"claims\.\??{claim}\b", value.source))
