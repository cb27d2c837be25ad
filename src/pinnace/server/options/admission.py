"""Flags for the admission plugins."""

from pinnace.server.options.flag import Words, flag


class Admission:
    """Admission"""

    enable_admission_plugins: Words = flag((), "Plugins to run besides the default ones.")
    disable_admission_plugins: Words = flag((), "Default plugins to leave out.")
