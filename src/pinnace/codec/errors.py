"""The one error that codecs raise."""


class DecodeError(Exception):
    """The input is malformed, or not of its type. The text is the real server's."""
