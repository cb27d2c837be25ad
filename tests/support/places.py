"""Where the reference programs and other people's data are, and what happens without them."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED_DATA = ROOT.parent / "shared" / "data"
_DEFAULT_REFERENCE = Path.home() / ".cache" / "pinnace" / "reference"
REFERENCE_BIN = Path(os.environ.get("PINNACE_REFERENCE", _DEFAULT_REFERENCE)) / "bin"
# In CI a missing reference is a failure, not a reason to skip.
HAVE_REFERENCE = (REFERENCE_BIN / "kube-apiserver").exists() or "CI" in os.environ
NO_REFERENCE = "the reference programs are not installed: run tools/install-reference"

needs_reference = pytest.mark.skipif(not HAVE_REFERENCE, reason=NO_REFERENCE)
needs_shared_data = pytest.mark.skipif(
    not SHARED_DATA.is_dir(), reason="there is no ../shared/data beside the checkout"
)
