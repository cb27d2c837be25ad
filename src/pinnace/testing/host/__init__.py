"""The process of a test server: the API server, and what only tests may do to it."""

CONTROL_PATH = "/testing/"
# The helpers' own requests carry this user agent. They meet no fault, and are not recorded.
OWN_AGENT = "pinnace-testing"
