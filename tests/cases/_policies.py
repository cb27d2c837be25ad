"""Helpers shared by the cases on admission policies and webhooks."""

from tests.cases._objects import CONFIGMAPS, DRY_RUN, code_only, named, note_message, note_warnings


def send(api, name, user="admin", **fields):
    """Records what a dry-run create of a ConfigMap comes to, in full words."""
    answer = api.post(CONFIGMAPS + DRY_RUN, named(name, **fields), user=user, keep=code_only)
    note_message(api, answer)
    note_warnings(api, answer)
