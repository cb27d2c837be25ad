"""Logins by the ID tokens of an OpenID provider."""
