"""The random ending of a generated name."""

import random

_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # no vowels, so that no word is spelt by chance


def random_suffix() -> str:
    return "".join(random.choices(_LETTERS, k=5))
