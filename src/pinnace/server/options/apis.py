"""Flags for which APIs are served."""


class Apis:
    """APIs"""
