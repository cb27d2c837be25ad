"""Flags for deciding what a user may do."""

from pinnace.server.options.flag import Words, flag


class Authorization:
    """Authorization"""

    authorization_mode: Words = flag(("Node", "RBAC"), "The authorizers to ask, in order.")
