"""Design formulas: R's sums and interactions of column names. A formula is parsed, never run."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from deseq_mc.errors import DataError, UsageError

Term = tuple[str, ...]  # the variables of a main effect or an interaction

MOST_TERMS = 256
MOST_TOKENS = 200
OPERATORS = frozenset("+:*()`")
RANDOM_TERM = r"\([^()`|]*(?:`[^`]+`[^()`|]*)*\|(?:`[^`]+`|[^()`])*\)"
# A name may hold spaces and hyphens; between backticks it may hold anything.
TOKEN = re.compile(rf"`[^`]+`|{RANDOM_TERM}|[+:*()]|[^\s+:*()`](?:[^+:*()`]*[^\s+:*()`])?|`")

SPLINE_ARGUMENTS = re.compile(r"(`[^`]+`|[^`,]*[^`,\s])\s*,\s*(?:df\s*=\s*)?([1-9][0-9]?)")


@dataclass(frozen=True)
class Formula:
    """Terms in R's order: main effects first. There is always an intercept."""

    terms: tuple[Term, ...]
    subject: Term = ()  # what names the subjects of a random intercept: `(1|donor)` or `(1|arm:number)`
    splines: Mapping[str, int] = field(default_factory=dict)  # the degrees of freedom, by variable
    # It was written `~ 0 + …`. With a category that spans the same model, and contrasts go by level.
    drops_intercept: bool = field(default=False, compare=False)

    @property
    def variables(self) -> tuple[str, ...]:
        """The columns that the fixed terms read, in order of first appearance."""
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    @property
    def columns(self) -> tuple[str, ...]:
        """All that it reads from the sheet."""
        return tuple(dict.fromkeys(self.variables + self.subject))

    def has(self, term: Term) -> bool:
        """Tell whether the formula has this term, in any order of its variables."""
        return not term or any(set(term) == set(other) for other in self.terms)

    def without(self, variable: str) -> "Formula":
        """Return the formula without every term that holds this variable."""
        return self.with_terms([term for term in self.terms if variable not in term])

    def with_terms(self, terms: Iterable[Term]) -> "Formula":
        """Return a formula of other terms, with the same random term and splines."""
        ordered = tuple(sorted(filter(None, _distinct(terms)), key=len))
        splines = {name: df for name, df in self.splines.items() if any(name in term for term in ordered)}
        return Formula(ordered, self.subject, splines)

    def written(self, terms: Iterable[Term]) -> str:
        """Write terms as they would be typed."""
        curves = {name: f"spline({_quoted(name, ',')}, {df})" for name, df in self.splines.items()}
        return " + ".join(":".join(curves.get(name, _quoted(name)) for name in term) for term in terms)

    def __str__(self) -> str:
        subject = ":".join(_quoted(name, "/") for name in self.subject)
        return f"~ {self.written(self.terms) or 1}" + (f" + (1|{subject})" if subject else "")


def parse_formula(text: str, column_name: Callable[[str], str]) -> Formula:
    """Read a formula. `column_name` gives the sheet's spelling of a variable, or raises."""
    parser = _Parser(text, column_name)
    terms = parser.sum(is_outermost=True)
    if parser.tokens:
        raise parser.error(f"'{parser.tokens[0]}' is out of place")
    splines = {name: df for name, df in parser.shapes.items() if df}
    formula = Formula((), parser.subject, splines).with_terms(terms)
    return replace(formula, drops_intercept=parser.drops_intercept)


class _Parser:
    """Recursive descent; `:` binds before `*`, and `*` before `+`."""

    def __init__(self, text: str, column_name: Callable[[str], str]) -> None:
        self.text = text
        self.subject: Term = ()
        self.shapes: dict[str, int] = {}  # by variable: its spline's degrees of freedom, or 0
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
        if len(names) % 2 == 0 or OPERATORS.intersection(names[::2]):
            raise self.error("a column name is missing")
        if effects != "1":
            simpler = self.text.replace(written, f"(1|{''.join(names)})")
            raise UsageError(
                f"'{written}' has a random slope, and only a random intercept can be fitted. "
                f"Give --design '{simpler}'."
            )
        if self.subject or set(names[1::2]) - {":"} or re.match("[^`]*/", names[0]):
            raise UsageError(
                f"The formula '{self.text}' groups the samples by several columns, and (1|…) takes one. "
                "Name the column that gives each subject a label of its own, as in (1|donor), and add a "
                "batch as a plain term."
            )
        self.subject = tuple(dict.fromkeys(self.column_name(name.strip("`")) for name in names[::2]))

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
        if self.accept("("):
            return self.spline(name)
        if "/" in name and "`" not in name and not self.is_column(name):  # R's b within a: a + a:b
            names = [self.variable(part.strip(), 0)[0][0] for part in name.split("/")]
            return [tuple(dict.fromkeys(names[: end + 1])) for end in range(len(names))]
        self.drops_intercept |= name == "0"
        return [()] if name in ("0", "1") else self.variable(name, 0)

    def is_column(self, name: str) -> bool:
        try:
            self.column_name(name)
        except DataError:
            return False
        return True

    def spline(self, function: str) -> list[Term]:
        if function != "spline":
            raise self.error(f"there is no function {function}(), only spline(COLUMN, 3) for a curve")
        end = self.tokens.index(")") if ")" in self.tokens else 0
        arguments = SPLINE_ARGUMENTS.fullmatch("".join(self.tokens[:end]))
        if not arguments:
            raise self.error("a spline takes a column and its degrees of freedom, as in spline(time, 3)")
        del self.tokens[: end + 1]
        return self.variable(arguments[1], int(arguments[2]))

    def variable(self, written: str, spline_df: int) -> list[Term]:
        name = self.column_name(written.strip("`"))
        if self.shapes.setdefault(name, spline_df) != spline_df:
            raise self.error(f"'{name}' must be the same spline wherever it stands")
        return [(name,)]

    def accept(self, operator: str) -> bool:
        found = self.tokens[:1] == [operator]
        if found:
            self.tokens.pop(0)
        return found

    def distinct(self, terms: list[Term]) -> list[Term]:
        if len(terms := _distinct(terms)) > MOST_TERMS:
            raise self.error(f"it has more than {MOST_TERMS} terms")
        return terms

    def error(self, cause: str) -> UsageError:
        return UsageError(
            f"Cannot read the formula '{self.text}': {cause}. Join sheet columns with +, : and *, "
            "as in '~ batch + strain * time', and put a name that holds those signs between backticks."
        )


def _distinct(terms: Iterable[Term]) -> list[Term]:
    first_spellings: dict[frozenset[str], Term] = {}
    for term in terms:
        first_spellings.setdefault(frozenset(term), term)
    return list(first_spellings.values())


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    return [tuple(dict.fromkeys(a + b)) for a in left for b in right]


def _quoted(name: str, other_signs: str = "") -> str:
    is_plain = name == name.strip() and name not in ("0", "1") and not set(name) & {*"+:*()|", *other_signs}
    return name if is_plain else f"`{name}`"
