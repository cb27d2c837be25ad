"""A server for a Python test."""
