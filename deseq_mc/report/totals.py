"""Lay out the totals of many contrasts as the design suggests: a small table for each factor and context."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.model.design.sheet import CONDITION
from deseq_mc.model.hits import ContrastResults
from deseq_mc.report import wording

MOST_LISTED = 6  # More contrasts than this would be too long as sentences.

Group = dict[int, Hypothesis]  # by the contrast's place in the report


class Cell(NamedTuple):
    """The hits of one side of one contrast."""

    place: int
    side: str  # up or down


@dataclass(frozen=True)
class Layout:
    """A table whose cells count hits."""

    caption: str
    corner: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell | None]]]

    @property
    def places(self) -> set[int]:
        """The contrasts that it shows."""
        return {cell.place for _, cells in self.rows for cell in cells if cell}


def layouts_of(contrasts: Sequence[ContrastResults]) -> list[Layout]:
    """Returns the tables for as many of the contrasts as fit into one. The rest are told as sentences."""
    rest = {
        place: contrast.hypothesis
        for place, contrast in enumerate(contrasts)
        if contrast.is_directed and contrast.hypothesis.kind == Kind.LEVELS
    }
    if len(rest) <= MOST_LISTED:
        return []
    layouts = []
    for key, lay_out in (
        (lambda each: (each.factor, *each.where.items()), _grid),
        (lambda each: (each.factor, *each.where.items(), each.sides[1]), _against_one),
        (lambda each: (each.factor, *each.where, *each.sides), _by_context),
    ):
        groups: dict[tuple[object, ...], Group] = {}
        for place, hypothesis in rest.items():
            groups.setdefault(key(hypothesis), {})[place] = hypothesis
        for group in groups.values():
            is_distinct = len({(*each.sides, *each.where.values()) for each in group.values()}) == len(group)
            if len(group) > 1 and is_distinct and (layout := lay_out(group)):
                layouts.append(layout)
                rest = {place: each for place, each in rest.items() if place not in group}
    return sorted(layouts, key=lambda layout: min(layout.places))


def _grid(group: Group) -> Layout | None:
    """Sets every level against every other, if all the pairs were tested."""
    cells = {each.sides: Cell(place, "up") for place, each in group.items()}
    cells |= {each.sides[::-1]: Cell(place, "down") for place, each in group.items()}
    levels = list(dict.fromkeys(side for each in group.values() for side in each.sides[::-1]))
    if not len(cells) == 2 * len(group) == len(levels) * (len(levels) - 1):
        return None
    first = next(iter(group.values()))
    rows = [(high, [cells.get((high, low)) for low in levels]) for high in levels]
    name = first.factor or CONDITION
    caption = f"Genes that are higher in the row's {name} than in the column's{wording.context(first)}"
    return Layout(caption, name, levels, rows)


def _against_one(group: Group) -> Layout:
    """Sets several levels against one reference."""
    first = next(iter(group.values()))
    rows = [(each.sides[0], _both_sides(place)) for place, each in group.items()]
    name = first.factor or CONDITION
    return Layout(
        f"Each {name} against {first.sides[1]}{wording.context(first)}", name, ("Higher", "Lower"), rows
    )


def _by_context(group: Group) -> Layout:
    """Shows one pair of levels at each level of the other variables."""
    first = next(iter(group.values()))
    rows = [(" / ".join(each.where.values()), _both_sides(place)) for place, each in group.items()]
    name, side = " / ".join(first.where), wording.side_words(first, 0)
    caption = f"{first.factor} {' against '.join(first.sides)}, at each {name}"
    return Layout(caption, name, (f"Higher {side}", f"Lower {side}"), rows)


def _both_sides(place: int) -> list[Cell | None]:
    return [Cell(place, "up"), Cell(place, "down")]
