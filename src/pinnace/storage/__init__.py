"""Revisions, watches and back ends."""
