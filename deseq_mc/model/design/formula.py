"""Design formulas: R's sums and interactions of column names. A formula is parsed, never run."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from deseq_mc.errors import UsageError

Term = tuple[str, ...]  # the variables of a main effect or an interaction

MOST_TERMS = 256
MOST_TOKENS = 200
OPERATORS = frozenset("+:*()`")
# A name may hold spaces and hyphens; between backticks it may hold anything.
TOKEN = re.compile(r"`[^`]+`|[+:*()]|[^\s+:*()`](?:[^+:*()`]*[^\s+:*()`])?|`")


@dataclass(frozen=True)
class Formula:
    """Terms in R's order: main effects first. There is always an intercept."""

    terms: tuple[Term, ...]
    # It was written `~ 0 + …`. With a category that spans the same model, and contrasts go by level.
    drops_intercept: bool = field(default=False, compare=False)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    def has(self, term: Term) -> bool:
        return not term or any(set(term) == set(other) for other in self.terms)

    def without(self, variable: str) -> "Formula":
        return Formula(tuple(term for term in self.terms if variable not in term))

    def __str__(self) -> str:
        return "~ " + (" + ".join(":".join(map(_quoted, term)) for term in self.terms) or "1")


def parse_formula(text: str, column_name: Callable[[str], str]) -> Formula:
    """`column_name` gives the sheet's spelling of a variable, or raises if there is none."""
    parser = _Parser(text, column_name)
    terms = parser.sum()
    if parser.tokens:
        raise parser.error(f"'{parser.tokens[0]}' is out of place")
    return Formula(tuple(sorted((term for term in terms if term), key=len)), parser.drops_intercept)


class _Parser:
    """Recursive descent; `:` binds before `*`, and `*` before `+`."""

    def __init__(self, text: str, column_name: Callable[[str], str]) -> None:
        self.text = text
        self.drops_intercept = False
        self.column_name = column_name
        self.tokens = TOKEN.findall(text.strip().removeprefix("~"))
        if len(self.tokens) > MOST_TOKENS:
            raise self.error("it is too long")

    def sum(self) -> list[Term]:
        terms = self.product()
        while self.accept("+"):
            terms = self.distinct(terms + self.product())
        return terms

    def product(self) -> list[Term]:
        terms = self.interaction()
        while self.accept("*"):
            right = self.interaction()
            terms = self.distinct(terms + right + _crossed(terms, right))
        return terms

    def interaction(self) -> list[Term]:
        terms = self.atom()
        while self.accept(":"):
            terms = self.distinct(_crossed(terms, self.atom()))
        return terms

    def atom(self) -> list[Term]:
        if self.accept("("):
            terms = self.sum()
            if not self.accept(")"):
                raise self.error("a bracket is not closed")
            return terms
        if not self.tokens or self.tokens[0] in OPERATORS:
            raise self.error("a column name is missing")
        name = self.tokens.pop(0)
        if self.tokens[:1] == ["("]:
            raise self.error(f"functions such as {name}() are not supported (for a number, use --numeric)")
        self.drops_intercept |= name == "0"
        return [()] if name in ("0", "1") else [(self.column_name(name.strip("`")),)]

    def accept(self, operator: str) -> bool:
        found = self.tokens[:1] == [operator]
        if found:
            self.tokens.pop(0)
        return found

    def distinct(self, terms: list[Term]) -> list[Term]:
        first_spellings: dict[frozenset[str], Term] = {}
        for term in terms:
            first_spellings.setdefault(frozenset(term), term)
        if len(first_spellings) > MOST_TERMS:
            raise self.error(f"it has more than {MOST_TERMS} terms")
        return list(first_spellings.values())

    def error(self, cause: str) -> UsageError:
        return UsageError(
            f"Cannot read the formula '{self.text}': {cause}. Join sheet columns with +, : and *, "
            "as in '~ batch + strain * time', and put a name that holds those signs between backticks."
        )


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    return [tuple(dict.fromkeys(a + b)) for a in left for b in right]


def _quoted(name: str) -> str:
    return name if TOKEN.findall(name) == [name] and name not in {"0", "1", *OPERATORS} else f"`{name}`"
