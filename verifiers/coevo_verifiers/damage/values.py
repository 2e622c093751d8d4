"""Wrong values that still look right, so that a check of the format alone does not catch them."""

import re
from collections.abc import Callable, Sequence
from decimal import ROUND_UP, Decimal, localcontext
from random import Random

from coevo_verifiers.damage.document import Field

_PAIRS = [("true", "false"), ("yes", "no"), ("<", "<="), (">", ">="), ("==", "!="), ("+", "-"), ("and", "or")]
_OPPOSITES = {**dict(_PAIRS), **{b: a for a, b in _PAIRS}, "*": "+", "/": "*", "//": "*", "%": "//"}
OPERATORS = _OPPOSITES.keys() - {"true", "false", "yes", "no"}

_LEAST_FRACTIONAL_STEP = Decimal("0.25")
_TEXT_CHANGES: Sequence[tuple[str, Callable[[str], str]]] = (
    (r"(?<=\d{4}-\d\d-)\d\d", lambda day: f"{int(day) % 28 + 1:02}"),
    (r"(?<=\d:)[0-5]\d(?!:)", lambda sixtieths: f"{(int(sixtieths) + 17) % 60:02}"),
    (r"[1-9]", lambda digit: str(int(digit) - 1 or 2)),
    (r"0(?!\d)", lambda _: "7"),
    (r"[a-z](?![a-z])", lambda letter: "z" if letter == "x" else "x"),
    (r"[A-Z](?![A-Z])", lambda letter: "Z" if letter == "X" else "X"),
)


def wrong(field: Field, categories: Sequence[str], random: Random) -> str:
    """`categories` are the values of the field's column, if they recur."""
    if field.type == "number":
        return _number(field.value, random)
    if field.type == "text":
        others = [other for other in categories if other.strip().lower() != field.value.strip().lower()]
        return random.choice(others) if others else _text(field.value)
    opposite = _OPPOSITES[field.value.lower()]
    if field.value.isupper():
        return opposite.upper()
    return opposite.title() if field.value.istitle() else opposite


def _number(text: str, random: Random) -> str:
    """Off by 30% or more, with the same sign and decimal places."""
    with localcontext(prec=400):
        old = Decimal(text)
        whole = text.lstrip("+-").isdigit()
        unit = Decimal(1).scaleb(0 if whole else min(int(old.as_tuple().exponent), -1))
        step = max(abs(old) * random.randint(30, 60) / 100, _LEAST_FRACTIONAL_STEP).quantize(unit, ROUND_UP)
        size = abs(old) - step if step < abs(old) and random.random() < 0.5 else abs(old) + step
        return f"{-size if old < 0 else size:f}"


def _text(text: str) -> str:
    for pattern, change in _TEXT_CHANGES:
        if found := re.search(pattern, text, re.ASCII):
            return text[: found.start()] + change(found[0]) + text[found.end() :]
    return text + "x"
