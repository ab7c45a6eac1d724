"""What a test asks. It travels with the results."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Kind(StrEnum):
    """The kinds of question that a test can ask."""

    LEVELS = "levels"  # one side over another
    SLOPE = "slope"  # per unit of the factor
    INTERACTION = "interaction"  # how much larger one of those is at one level of another variable
    COEFFICIENT = "coefficient"  # any other number with a sign
    JOINT = "joint"  # several at once, so it has no direction


@dataclass(frozen=True)
class Hypothesis:
    """What one test asks, as data and in words. An empty field is not known, or does not apply."""

    name: str
    kind: Kind
    meaning: str = ""
    factor: str = ""  # the variable under test
    sides: tuple[str, ...] = ()  # numerator and denominator; or the conditions that a joint test shows
    where: dict[str, str] = field(default_factory=dict)  # the levels of other variables at which it holds
    between: tuple[str, ...] = ()  # of an interaction: the other variable, and its two levels
    weights: dict[str, float] = field(default_factory=dict)  # by coefficient
    level_weights: dict[str, float] = field(default_factory=dict)  # if `sides` are sums of levels, in words
    null_design: str = ""  # of a joint test
    compares_sides: bool = False  # a joint test of any difference among `sides`, as opposed to one of terms
    terms: tuple[tuple[str, ...], ...] = ()  # that a joint test leaves out, each by its variables
    partners: tuple[str, ...] = ()  # the variables on which the factor's effect is tested to depend
    at_mean: tuple[str, ...] = ()  # the measurements in `where` that stand at their mean

    @property
    def is_difference_of_changes(self) -> bool:
        """Whether the test asks if the factor's effect differs with another variable, not if it has one."""
        return bool(self.partners or self.between)


def where_clause(where: Mapping[str, str], at_mean: Collection[str] = ()) -> str:
    """Put levels of variables into words, as in "where strain is 'wt'"."""
    return "where " + " and ".join(
        f"{name} is at its mean ({level})" if name in at_mean else f"{name} is '{level}'"
        for name, level in where.items()
    )
