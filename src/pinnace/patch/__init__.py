"""The four patch types and field ownership, as pure functions."""
