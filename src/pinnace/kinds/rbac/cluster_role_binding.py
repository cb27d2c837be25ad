"""ClusterRoleBinding."""

from pinnace.kinds.rbac.role_binding import RoleBindingStrategy


class ClusterRoleBindingStrategy(RoleBindingStrategy):
    role_kinds = ("ClusterRole",)
