"""Flags for the admission plugins."""

from pathlib import Path

from pinnace.server.options.flag import Words, flag


class Admission:
    """Admission"""

    enable_admission_plugins: Words = flag((), "Plugins to run besides the default ones.")
    disable_admission_plugins: Words = flag((), "Default plugins to leave out.")
    admission_control_config_file: Path | None = flag(None, "An AdmissionConfiguration.")
    default_not_ready_toleration_seconds: int = flag(300, "How long pods stay on an unready node.")
    default_unreachable_toleration_seconds: int = flag(300, "Likewise, on an unreachable node.")
