"""How a service account appears as a user, and what its tokens say of their holder."""

from pinnace.meta import names

_PREFIX = "system:serviceaccount:"

PROJECTED_TOKEN_SECONDS = 3607  # an odd figure, by which the tokens that admission mounts are known
ENFORCE_MOUNTABLE_SECRETS = "kubernetes.io/enforce-mountable-secrets"


def account_username(namespace: str, name: str) -> str:
    return f"{_PREFIX}{namespace}:{name}"


def account_groups(namespace: str) -> tuple[str, ...]:
    return "system:serviceaccounts", f"system:serviceaccounts:{namespace}"


def account_of(username: str) -> tuple[str, str] | None:
    """The namespace and name of the service account that this user is, if it is one."""
    namespace, _, name = username.removeprefix(_PREFIX).partition(":")
    if not username.startswith(_PREFIX) or names.dns_label(namespace) or names.dns_subdomain(name):
        return None
    return namespace, name
