"""Writes the facts table from the installed reference."""
