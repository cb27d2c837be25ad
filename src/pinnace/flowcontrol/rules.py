"""Whether a FlowSchema's rule is about a user, and about a request."""

from pinnace.meta.objects import Object
from pinnace.registry.call import Call
from pinnace.registry.user import User


def names_user(rule: Object, user: User) -> bool:
    return any(_is_subject(subject, user) for subject in rule["subjects"])


def _is_subject(subject: Object, user: User) -> bool:
    if subject["kind"] == "User":
        return subject["user"]["name"] in ("*", user.name)
    if subject["kind"] == "Group":
        return subject["group"]["name"] in ("*", *user.groups)
    account = subject["serviceAccount"]
    prefix, _, name = user.name.rpartition(":")
    in_namespace = prefix == f"system:serviceaccount:{account['namespace']}"
    return in_namespace and account["name"] in ("*", name)


def covers(rule: Object, call: Call) -> bool:
    # A valid list that has "*" has nothing else.
    if call.plural:
        resource = f"{call.plural}/{call.subresource}" if call.subresource else call.plural
        for each in rule.get("resourceRules", ()):
            verbs, groups, resources = each["verbs"], each["apiGroups"], each["resources"]
            if (
                ("*" in verbs or call.verb in verbs)
                and ("*" in groups or call.group in groups)
                and ("*" in resources or resource in resources)
            ):
                namespaces = each.get("namespaces") or ()
                if call.namespace and ("*" in namespaces or call.namespace in namespaces):
                    return True
                if not call.namespace and each.get("clusterScope"):
                    return True
        return False
    return any(
        ("*" in each["verbs"] or call.verb in each["verbs"])
        and any(_is_under(url, call.path) for url in each["nonResourceURLs"])
        for each in rule.get("nonResourceRules", ())
    )


def _is_under(url: str, path: str) -> bool:
    return url in ("*", path) or path.startswith(url.removesuffix("*").removesuffix("/") + "/")
