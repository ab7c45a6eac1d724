"""Read a weighted sum of levels, such as `A - (B + C)/2`. It is parsed, never run."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from deseq_mc.errors import UsageError, listing

Weights = dict[str, Fraction]  # by level

MOST_TOKENS, MOST_DEPTH = 2000, 30
NAMED = re.compile(r"([^`=]+)=(.*)", re.S)
NUMBER = re.compile(r"[0-9]{1,12}(?:\.[0-9]{0,18})?|\.[0-9]{1,18}")
SIGNS = frozenset("+-*/()`")


class _Value(NamedTuple):
    """`30` can be a level or a number. Where it stands decides."""

    weights: Weights | None
    number: Fraction | None = None


def parse_comparison(text: str, levels: Sequence[str]) -> tuple[str, Weights]:
    """Read a sum into its name, or itself if it has none, and the weights that are not zero."""
    named = NAMED.fullmatch(text)
    if named and not any("=" in level and level in text[: named.end(1) + len(level)] for level in levels):
        name, written = named[1].strip(), named[2]
    else:
        name, written = "", text
    parser = _Parser(written, levels)
    value = parser.sum()
    if parser.tokens:
        raise parser.error(f"'{parser.tokens[0]}' is out of place")
    weights = {level: weight for level, weight in parser.weights_of(value).items() if weight}
    if not weights:
        raise parser.error("its levels cancel")
    if total := sum(weights.values()):
        raise parser.error(f"its weights add to {float(total):g}, and those of a comparison add to 0")
    return " ".join((name or written).split()), weights


def side_words(weights: Mapping[str, Fraction]) -> str:
    """Put into words one side of a comparison, whose weights are all positive."""
    *first, last = weights
    if set(weights.values()) == {Fraction(1, len(weights))}:
        return f"the mean of {', '.join(first)} and {last}" if first else last
    return " + ".join(
        level if each == 1 else f"{float(each):.4g} × {level}" for level, each in weights.items()
    )


class _Parser:
    def __init__(self, text: str, levels: Sequence[str]) -> None:
        self.text, self.levels, self.depth = text.strip(), levels, 0
        # The longest level first, so that `IL-6` and `CD4+` need no backticks.
        known = "|".join(map(re.escape, sorted(set(levels) - SIGNS, key=len, reverse=True))) or "(?!)"
        token = rf"`[^`]+`|(?:{known})(?=\s*(?:[-+*/)]|$))|[-+*/()`]|[^-+*/()`\s]+"
        self.tokens = re.findall(token, text.replace("−", "-"))
        if len(self.tokens) > MOST_TOKENS:
            raise self.error("it is too long")

    def sum(self) -> _Value:
        parts = [_scaled(self.product(), Fraction(-1)) if self.accept("-") else self.product()]
        while sign := self.accept("+") or self.accept("-"):
            parts.append(_scaled(self.product(), Fraction(f"{sign}1")))
        if len(parts) == 1:
            return parts[0]
        total: Weights = {}
        for part in parts:
            for level, weight in self.weights_of(part).items():
                total[level] = total.get(level, 0) + weight
        return _Value(total)

    def product(self) -> _Value:
        left = self.atom()
        while sign := self.accept("*") or self.accept("/"):
            right = self.atom()
            if sign == "*" and left.number is not None and right.weights is not None:
                left = _scaled(right, left.number)
            elif right.number is None or (sign == "/" and not right.number):
                raise self.error("a level can only be multiplied by a number, or divided by one other than 0")
            else:
                left = _scaled(left, right.number if sign == "*" else 1 / right.number)
        return left

    def atom(self) -> _Value:
        if self.accept("("):
            self.depth += 1
            if self.depth > MOST_DEPTH:
                raise self.error("it has too many brackets")
            value = self.sum()
            if not self.accept(")"):
                raise self.error("a bracket is not closed")
            self.depth -= 1
            return value
        if not self.tokens or self.tokens[0] in SIGNS:
            raise self.error("a level is missing")
        token = self.tokens.pop(0)
        level, number = token.strip("`"), Fraction(token) if NUMBER.fullmatch(token) else None
        if level not in self.levels and number is None:
            raise self.error(f"there is no level '{level}'")
        return _Value({level: Fraction(1)} if level in self.levels else None, number)

    def accept(self, sign: str) -> str:
        return self.tokens.pop(0) if self.tokens[:1] == [sign] else ""

    def weights_of(self, value: _Value) -> Weights:
        if value.weights is None:
            raise self.error("a number stands where a level should")
        return value.weights

    def error(self, cause: str) -> UsageError:
        return UsageError(
            f"Cannot use --compare '{self.text}': {cause}. Write it like 'A - (B + C)/2', with backticks "
            f"around a level that holds signs. The levels are {listing(self.levels, most=50)}."
        )


def _scaled(value: _Value, factor: Fraction) -> _Value:
    weights = value.weights and {level: weight * factor for level, weight in value.weights.items()}
    return _Value(weights, None if value.number is None else value.number * factor)
