"""Seeded damage to text and to JSON values."""

import orjson

NUMBERS = [0, 1, -1, 7, 70000, 2**31, 2**53 + 1, 2**63 - 1, -(2**63), 2**63, 0.5, 2.0, 1e308]
WORDS = [
    *("", " ", "a", "other", "Bad_Name!", "a/b", "a.b", "*", "..", "%", "0", "-1", "1e3", "50%"),
    *("1Gi", "9e99", "1h", "-5s", "true", "null", "~", "<<", "é€😀", "\0", "a\nb", "\x85\u2028"),
    *("\ufeff", "²٣", "x" * 64, "x" * 300, "192.0.2.7", "192.0.2.0/28", "2001:db8::7"),
    *("2023-02-03T04:05:06Z", "0000-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59"),
]
ODD_VALUES = [None, True, False, [], {}, [None], [[]], [{}], {"a": None}, {"a": {"b": [1]}}]
_SCRAPS = [*"\0\t\n\r \"'\\/%&=?#,;:.-+*!()[]{}<>@$~|éı²٣\u2028\ufeff😀", "9" * 25, "9" * 5000]


def copied(value):
    return orjson.loads(orjson.dumps(value))


def damaged_text(text, random, scraps=()):
    """With up to three pieces replaced, by `scraps`, by awkward characters or by other pieces."""
    for _ in range(random.randint(1, 3)):
        at = random.randint(0, len(text))
        piece = text[random.randint(0, at) : at]
        scrap = random.choice([random.choice(scraps or _SCRAPS), random.choice(_SCRAPS), piece, ""])
        repeats = 300 if len(scrap) < 8 and random.random() < 0.02 else 1
        text = text[:at] + scrap * repeats + text[at + random.choice([0, 0, 1, 1, 4, 1000]) :]
    return text


def slots(value):
    """Every container inside a value, with each of its keys."""
    found, containers = [], [value]
    for holder in containers:  # grows as it goes
        for key in holder if type(holder) is dict else range(len(holder)):
            found.append((holder, key))
            if type(holder[key]) in (dict, list):
                containers.append(holder[key])
    return found


def mutated(value, random, keys=WORDS):
    """A copy of a list or dict with one field changed. Most changes keep the field's type."""
    value = copied(value)
    if not (found := slots(value)):
        return value
    holder, key = random.choice(found)
    held, choice = holder[key], random.random()
    if choice < 0.12:
        del holder[key]
    elif choice < 0.24:
        holder[key] = copied(random.choice(random.choice([ODD_VALUES, NUMBERS, WORDS])))
    elif choice < 0.32:
        other, name = random.choice(found)
        holder[key] = copied(other[name])
    elif type(held) is dict:
        held[random.choice(keys)] = copied(random.choice([*held.values(), "a", None, {}]))
    elif type(held) is list:
        held += copied(held[:1] * random.choice([1, 1, 33])) or [random.choice(WORDS)]
    elif type(held) is str:
        holder[key] = random.choice([random.choice(WORDS), damaged_text(held, random)])
    else:
        holder[key] = not held if type(held) is bool else random.choice(NUMBERS)
    return value
