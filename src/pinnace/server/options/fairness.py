"""Flags for how many requests run at once."""

from pinnace.server.options.flag import flag


class Fairness:
    """Priority and fairness"""

    enable_priority_and_fairness: bool = flag(
        True, "Share the sum of the two limits below among priority levels, with fair queues."
    )
    max_requests_inflight: int = flag(400, "The most reads under way.")
    max_mutating_requests_inflight: int = flag(200, "The most writes under way.")
