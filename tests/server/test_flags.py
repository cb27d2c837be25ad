import re
import subprocess

from pinnace.server.options.parser import FLAGS, parse_options
from pinnace.server.options.unsupported import REFUSED, WITHOUT_EFFECT
from tests.support.places import REFERENCE_BIN, needs_reference
from tools import flags_page


@needs_reference
def test_each_flag_of_the_reference_is_supported_without_effect_or_refused():
    text = subprocess.check_output([REFERENCE_BIN / "kube-apiserver", "--help"], text=True)
    theirs = set(re.findall(r"^ +(?:-\w, )?--([\w-]+)", text, re.MULTILINE)) - {"help", "version"}
    ours = [*FLAGS, *WITHOUT_EFFECT, *REFUSED]
    assert len(ours) == len(set(ours))
    assert theirs - set(ours) == set()


def test_the_page_of_flags_is_current():
    assert flags_page.PAGE.read_text() == flags_page.page(), "run python -m tools.flags_page"


def test_a_refused_flag_may_ask_for_what_holds_anyway():
    options = parse_options(["--enable-logs-handler=false", "--enable-garbage-collector", "-v=1"])
    assert options.v == 1


def test_spellings():
    options = parse_options([
        "--secure-port", "1", "--allow-privileged", "--anonymous-auth=false", "-v=2",
        "--enable-admission-plugins=A,B", "--enable_admission_plugins", "C", "--event-ttl=1h30m",
    ])  # fmt: skip
    assert (options.secure_port, options.v, options.event_ttl) == (1, 2, 5400)
    assert (options.allow_privileged, options.anonymous_auth) == (True, False)
    assert options.enable_admission_plugins == ("A", "B", "C")
