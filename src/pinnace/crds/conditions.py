"""The conditions of a definition, and the approval that a Kubernetes group needs."""

import base64
import ssl
from urllib.parse import urlsplit

from pinnace.meta import clock
from pinnace.meta.objects import Object, condition, dig
from pinnace.meta.text import quote

CLEANUP_FINALIZER = "customresourcecleanup.apiextensions.k8s.io"
APPROVAL = "api-approved.kubernetes.io"


def holds(crd: Object, kind: str) -> bool:
    found = condition(crd, kind)
    return found is not None and found["status"] == "True"


def set_condition(crd: Object, kind: str, true: bool, reason: str, message: str) -> None:
    status = crd["status"]
    found = condition(crd, kind)
    if found is None:
        found = {"type": kind}
        status["conditions"] = [*(status.get("conditions") or ()), found]
    if found.get("status") != str(true) or not found.get("lastTransitionTime"):
        found["lastTransitionTime"] = clock.timestamp()
    found.update(status=str(true), reason=reason, message=message)


def approval(crd: Object) -> tuple[str, str] | None:
    """The reason and message of its approval condition; None outside Kubernetes' own groups."""
    if not f".{crd['spec']['group']}".endswith((".k8s.io", ".kubernetes.io")):
        return None
    text = dig(crd, "metadata", "annotations", APPROVAL)
    demand = f'protected groups must have approval annotation "{APPROVAL}"'
    see = ", see https://github.com/kubernetes/enhancements/pull/1111"
    if not text:
        return "MissingAnnotation", demand + see
    if text.startswith("unapproved"):
        return "UnapprovedAnnotation", f"not approved: {quote(text)}"
    if _is_url(text):
        return "ApprovedAnnotation", f"approved in {text}"
    either = ' with either a URL or a reason starting with "unapproved"'
    return "InvalidAnnotation", demand + either + see


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
    except ValueError:
        return False
    return bool(url.scheme and url.netloc) and " " not in url.netloc and text.isprintable()


def has_broken_ca_bundle(crd: Object) -> bool:
    bundle = dig(crd, "spec", "conversion", "webhook", "clientConfig", "caBundle")
    if not bundle:
        return False
    pem = base64.b64decode(bundle).decode("ascii", "ignore")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem or " ")
    except ssl.SSLError:
        return True
    return False
