"""Who may approve, sign and attest for a signer, and what may be asked of one."""

from pinnace.admission.plugin import Plugin
from pinnace.kinds.certificates.x509 import parse_request
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.call import Call
from pinnace.registry.resource import Resource
from pinnace.registry.user import MASTERS

_GROUP = "certificates.k8s.io"
_REQUESTS = _GROUP, "certificatesigningrequests"
_CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client"


class CertificateApproval(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return (resource.group, resource.plural) == _REQUESTS and subresource == "approval"

    async def validate(self, attempt: Attempt) -> None:
        await _require(attempt, "approve", "approve requests with")


class CertificateSigning(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return (resource.group, resource.plural) == _REQUESTS and subresource == "status"

    async def validate(self, attempt: Attempt) -> None:
        if attempt.old and attempt.obj["status"] != attempt.old["status"]:
            await _require(attempt, "sign", "sign requests with")


class ClusterTrustBundleAttest(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        bundles = (resource.group, resource.plural) == (_GROUP, "clustertrustbundles")
        return bundles and operation in ("CREATE", "UPDATE")

    async def validate(self, attempt: Attempt) -> None:
        if "signerName" in attempt.obj["spec"]:
            await _require(attempt, "attest", "attest for")


class CertificateSubjectRestriction(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return (resource.group, resource.plural) == _REQUESTS and operation == "CREATE"

    async def validate(self, attempt: Attempt) -> None:
        spec = attempt.obj["spec"]
        if (
            spec["signerName"] == _CLIENT_SIGNER
            and MASTERS in parse_request(spec["request"]).organizations
        ):
            raise attempt.forbidden(
                f"use of {_CLIENT_SIGNER} signer with {MASTERS} group is not allowed"
            )


async def _require(attempt: Attempt, verb: str, doing: str) -> None:
    """The user needs the verb on the signer, or on all the signers of its domain."""
    signer = attempt.obj["spec"]["signerName"]
    for name in (signer, f"{signer.partition('/')[0]}/*"):
        question = Call(attempt.call.user, verb, _GROUP, "*", "signers", name=name)
        if (await attempt.resource.registry.authorizer.authorize(question)).allowed:
            return
    raise attempt.forbidden(f"user not permitted to {doing} signerName {quote(signer)}")
