"""CertificateSigningRequest."""

from collections.abc import Iterator
from functools import partial

from pinnace.kinds.certificates.x509 import check_certificates, parse_request
from pinnace.meta import clock, errors, names
from pinnace.meta.checks import at_most_bytes, distinct, one_of, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, carry, condition
from pinnace.meta.text import quote
from pinnace.patch.ownership import Scope
from pinnace.registry.attempt import Attempt
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.parts import Facet, Part
from pinnace.registry.strategy import Strategy

_VERDICTS = ("Approved", "Denied")
_FINAL = (*_VERDICTS, "Failed")
_USAGES = (
    "any", "cert sign", "client auth", "code signing", "content commitment", "crl sign",
    "data encipherment", "decipher only", "digital signature", "email protection", "encipher only",
    "ipsec end system", "ipsec tunnel", "ipsec user", "key agreement", "key encipherment",
    "microsoft sgc", "netscape sgc", "ocsp signing", "s/mime", "server auth", "signing",
    "timestamping",
)  # fmt: skip


def _requested_duration(request: Object) -> str:
    seconds = request["spec"].get("expirationSeconds")
    return "<none>" if seconds is None else clock.human_duration(seconds)


def _state(request: Object) -> str:
    states = [next((kind for kind in reversed(_VERDICTS) if condition(request, kind)), "Pending")]
    if condition(request, "Failed"):
        states.append("Failed")
    if "certificate" in request["status"]:
        states.append("Issued")
    return ",".join(states)


class CertificateSigningRequestStrategy(Strategy):
    name_rule = staticmethod(names.path_segment)
    selectable = {"spec.signerName": ""}
    columns = (
        NAME,
        AGE,
        Column("SignerName", lambda request: request["spec"]["signerName"]),
        Column("Requestor", lambda request: request["spec"].get("username", "")),
        Column("RequestedDuration", _requested_duration),
        Column("Condition", _state),
    )

    def parts(self) -> dict[str, Part]:
        return {
            "": Facet(self, Scope.without("spec", "status"), self.prepare, self.validate),
            "status": Facet(
                self,
                Scope.without("spec", "status.conditions"),
                self.prepare_status,
                self.validate,
            ),
            "approval": Facet(
                self,
                Scope.without("spec", "status.certificate"),
                self._prepare_approval,
                partial(self.validate, approving=True),
            ),
        }

    def stored_field(self, path: str) -> str:
        if path == "metadata.namespace":
            raise errors.bad_request(f"field label not supported: {path}")
        return super().stored_field(path)

    async def begin(self, attempt: Attempt) -> None:
        if attempt.old is None:
            requester = attempt.call.user.info()
            carry(attempt.obj["spec"], requester, "username", "uid", "groups", "extra")

    def prepare(self, request: Object, old: Object | None) -> None:
        super().prepare(request, old)
        if old:
            request["spec"] = old["spec"]

    def prepare_status(self, request: Object, old: Object) -> None:
        request["spec"] = old["spec"]
        # A signer cannot reword a verdict. If it adds or drops one, validation says so.
        for kind in _VERDICTS:
            mine, stored = _conditions(request, kind), _conditions(old, kind)
            if len(mine) == len(stored):
                for each, original in zip(mine, stored, strict=True):
                    each.clear()
                    each.update(original)
        _stamp_conditions(request, old)

    def _prepare_approval(self, request: Object, old: Object) -> None:
        request["spec"] = old["spec"]
        carry(request["status"], old["status"], "certificate")
        _stamp_conditions(request, old)

    def validate(
        self, request: Object, old: Object | None, approving: bool = False
    ) -> Iterator[FieldError]:
        if old is None:
            yield from _validate_spec(Field(request)["spec"])
            return
        conditions, certificate = (
            Field(request)["status"][n] for n in ("conditions", "certificate")
        )
        yield from _validate_conditions(conditions)
        was = old["status"].get("certificate")
        if certificate and certificate.value != was:
            try:
                check_certificates(certificate.value)
            except ValueError as error:
                yield certificate.invalid(str(error), "<certificate data>")
        for kind in _FINAL:
            if len(_conditions(request, kind)) < len(_conditions(old, kind)):
                yield conditions.forbidden(f'updates may not remove a condition of type "{kind}"')
        for kind in () if approving else _VERDICTS:
            if len(_conditions(request, kind)) > len(_conditions(old, kind)):
                yield conditions.forbidden(f'updates may not add a condition of type "{kind}"')
        if was and certificate.value != was:
            yield certificate.forbidden("updates may not modify existing certificate content")


def _conditions(request: Object, kind: str) -> list[Object]:
    return [each for each in request["status"].get("conditions", ()) if each["type"] == kind]


def _stamp_conditions(request: Object, old: Object) -> None:
    now = clock.timestamp()
    since = {
        (each["type"], each["status"]): each.get("lastTransitionTime")
        for each in old["status"].get("conditions", ())
    }
    for each in request["status"].get("conditions", ()):
        each["lastUpdateTime"] = each.get("lastUpdateTime") or now
        each["lastTransitionTime"] = (
            each.get("lastTransitionTime") or since.get((each["type"], each["status"])) or now
        )


def _validate_spec(spec: Field) -> Iterator[FieldError]:
    try:
        if not parse_request(spec["request"].value).signed:
            yield spec["request"].invalid("x509: signature verification failed")
    except ValueError as error:
        yield spec["request"].invalid(str(error))
    yield from required(spec["usages"])
    for usage in spec["usages"]:
        yield from one_of(usage, _USAGES)
    yield from distinct(spec["usages"])
    yield from _validate_signer(spec["signerName"])
    if spec["expirationSeconds"].present and spec["expirationSeconds"].value < 600:
        yield spec["expirationSeconds"].invalid(
            "may not specify a duration less than 600 seconds (10 minutes)"
        )


def _validate_signer(signer: Field) -> Iterator[FieldError]:
    if not signer:
        yield signer.required()
    elif signer.value == "kubernetes.io/legacy-unknown":
        yield signer.invalid("the legacy signerName is not allowed via this API version")
    elif signer.value.count("/") != 1:
        yield signer.invalid(
            "must be a fully qualified domain and path of the form 'example.com/signer-name'"
        )
    else:
        domain, path = map(signer.holding, signer.value.split("/"))
        yield from at_most_bytes(domain, 253)
        yield from _first_bad_label(domain, names.dns_label)
        if "." not in domain.value:
            yield domain.invalid("should be a domain with at least two segments separated by dots")
        yield from _first_bad_label(path, names.dns_subdomain)
        yield from at_most_bytes(signer, 571)


def _first_bad_label(dotted: Field, rule: names.NameRule) -> list[FieldError]:
    for label in dotted.value.split("."):
        if problems := rule(label):
            return [dotted.invalid(f"validating label {quote(label)}: {p}") for p in problems]
    return []


def _validate_conditions(conditions: Field) -> Iterator[FieldError]:
    seen: set[str] = set()
    for each in conditions:
        kind, status = each["type"], each["status"]
        yield from required(kind)
        allowed = ("True",) if kind.value in _FINAL else ("False", "True", "Unknown")
        yield from one_of(status, allowed) if status else required(status)
        if kind.value in _VERDICTS and seen & (set(_VERDICTS) - {kind.value}):
            yield conditions.invalid(
                "Approved and Denied conditions are mutually exclusive", kind.value
            )
        if kind.value in seen:
            yield kind.duplicate()
        seen.add(kind.value)
