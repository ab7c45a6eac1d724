"""Single cells: what is known about each, and their counts, which are too many to hold."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Integers

MAIN_MATRIX = "X"
ALL = slice(None)
# Kinds of feature, by their `plain_name`. Beside the first, every other kind is known to be no gene.
GENE_FEATURES = re.compile(r"gene_?expression|gex")
OTHER_FEATURES = re.compile(
    r"antibod(?:y|ies)(?:_capture)?|ab|abseq|adts?|cite(?:_?seq)?|(?:surface_)?prot(?:eins?)?|antigen_capture"
    r"|htos?|hash(?:tags?|ing)?|cmo|multiplexing_capture|crispr(?:_guide_capture)?|guides?|s?grnas?|gdo"
    r"|peaks?|atac|chromatin_accessibility|custom"
)

# Given a start for each cell, a matrix's entries in blocks: the cell's start plus the gene's
# position, and the value. So a reader can say where in a table of sums each value belongs.
Entries = Callable[[Integers], Iterator[tuple[Integers, np.ndarray]]]


class Labels(NamedTuple):
    """A column of the cells. A code is a position in `levels`, or -1 where a cell has no value."""

    codes: np.ndarray
    levels: np.ndarray
    is_ordered: bool = False  # whether the source states the order of the levels, as a factor of R does

    def texts(self, cells: Integers | slice = ALL) -> list[str]:
        """Return these cells' values, with an empty text where there is none."""
        return ["" if code < 0 else _text(self.levels[code]) for code in self.codes[cells]]


# By name, what reads a column for some of the rows.
Columns = dict[str, Callable[[slice], Labels]]


@dataclass(frozen=True)
class CellMatrix:
    """One layer of values, and the genes that it has."""

    genes: pa.Table  # `gene`, then text columns
    entries: Entries


@dataclass(frozen=True)
class Cells:
    """A source of single cells, whose columns and matrices are read when they are called for."""

    name: str  # of the source, as messages give it
    count: int
    barcodes: Callable[[], list[str]]
    columns: Columns
    matrices: dict[str, Callable[[], CellMatrix]]  # by layer
    aliases: dict[str, str] = field(default_factory=dict)  # other names of layers
    never_default: frozenset[str] = frozenset()  # layers without raw counts of genes, whatever they look like
    main: str | None = MAIN_MATRIX  # the default layer; None where the one with counts is to be found


def labels_of_values(values: np.ndarray, missing: np.ndarray | bool = False) -> Labels:
    """Make labels of plain values. The levels are sorted, so the order of the cells does not matter."""
    if values.dtype.kind == "O":
        values = values.astype(bytes if len(values) and isinstance(values[0], bytes) else str)
    levels, codes = np.unique(values, return_inverse=True)
    is_blank = np.isnan(levels) if levels.dtype.kind == "f" else levels == levels.dtype.type()
    if levels.dtype.kind in "fSU":
        missing = missing | is_blank[codes]
    return Labels(np.where(missing, -1, codes), levels)


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
