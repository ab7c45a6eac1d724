"""Design formulas: R's sums and interactions of column names. A formula is parsed, never run."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from deseq_mc.errors import UsageError

Term = tuple[str, ...]  # the variables of a main effect or an interaction

MOST_TERMS = 256
MOST_TOKENS = 200
OPERATORS = frozenset("+:*()`")
RANDOM_TERM = r"\([^()`|]*(?:`[^`]+`[^()`|]*)*\|(?:`[^`]+`|[^()`])*\)"
# A name may hold spaces and hyphens; between backticks it may hold anything.
TOKEN = re.compile(rf"`[^`]+`|{RANDOM_TERM}|[+:*()]|[^\s+:*()`](?:[^+:*()`]*[^\s+:*()`])?|`")


@dataclass(frozen=True)
class Formula:
    """Terms in R's order: main effects first. There is always an intercept."""

    terms: tuple[Term, ...]
    subject: str = ""  # the column of a random intercept, `(1|donor)`
    # It was written `~ 0 + …`. With a category that spans the same model, and contrasts go by level.
    drops_intercept: bool = field(default=False, compare=False)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    @property
    def columns(self) -> tuple[str, ...]:
        """All that it reads from the sheet."""
        return (*self.variables, self.subject) if self.subject else self.variables

    def has(self, term: Term) -> bool:
        return not term or any(set(term) == set(other) for other in self.terms)

    def without(self, variable: str) -> "Formula":
        return replace(self, terms=tuple(term for term in self.terms if variable not in term))

    def __str__(self) -> str:
        fixed = " + ".join(":".join(map(_quoted, term)) for term in self.terms) or "1"
        return f"~ {fixed} + (1|{_quoted(self.subject, '/')})" if self.subject else f"~ {fixed}"


def parse_formula(text: str, column_name: Callable[[str], str]) -> Formula:
    """`column_name` gives the sheet's spelling of a variable, or raises if there is none."""
    parser = _Parser(text, column_name)
    terms = parser.sum(is_outermost=True)
    if parser.tokens:
        raise parser.error(f"'{parser.tokens[0]}' is out of place")
    return Formula(tuple(sorted(filter(None, terms), key=len)), parser.subject, parser.drops_intercept)


class _Parser:
    """Recursive descent; `:` binds before `*`, and `*` before `+`."""

    def __init__(self, text: str, column_name: Callable[[str], str]) -> None:
        self.text = text
        self.subject = ""
        self.drops_intercept = False
        self.column_name = column_name
        self.tokens = TOKEN.findall(text.strip().removeprefix("~"))
        if len(self.tokens) > MOST_TOKENS:
            raise self.error("it is too long")

    def sum(self, is_outermost: bool = False) -> list[Term]:
        terms: list[Term] = []
        while True:
            if is_outermost and self.at_random_term():
                self.random_intercept()
            else:
                terms = self.distinct(terms + self.product())
            if not self.accept("+"):
                return terms

    def at_random_term(self) -> bool:
        return bool(self.tokens and re.fullmatch(RANDOM_TERM, self.tokens[0]))

    def random_intercept(self) -> None:
        written = self.tokens.pop(0)
        effects, _, grouping = (part.strip() for part in written[1:-1].partition("|"))
        names = TOKEN.findall(grouping.lstrip("|"))
        if not names or names[0] in OPERATORS:
            raise self.error("a column name is missing")
        if effects != "1":
            raise UsageError(
                f"'{written}' has a random slope, and only a random intercept can be fitted. "
                f"Write (1|{names[0]})."
            )
        if self.subject or len(names) > 1 or re.match("[^`]*/", names[0]):
            raise UsageError(
                f"The formula '{self.text}' groups the samples by several columns, and (1|…) takes one. "
                "Name the column that gives each subject a label of its own, as in (1|donor), and add a "
                "batch as a plain term."
            )
        self.subject = self.column_name(names[0].strip("`"))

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
        if self.at_random_term():
            raise self.error(f"{self.tokens[0]} must stand by itself, after a +")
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


def _quoted(name: str, other_signs: str = "") -> str:
    is_plain = name == name.strip() and name not in ("0", "1") and not set(name) & {*"+:*()|", *other_signs}
    return name if is_plain else f"`{name}`"
