"""The random ending of a generated name."""

import random

_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # no vowels, so that no word is spelt by chance
_PAIRS = [first + second for first in _LETTERS for second in _LETTERS]


def random_suffix() -> str:
    number = random.getrandbits(60)
    return _PAIRS[number % 729] + _PAIRS[number // 729 % 729] + _LETTERS[number // 729**2 % 27]
