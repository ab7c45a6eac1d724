"""Explain why a design cannot be fitted."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from deseq_mc.errors import DataError, listing
from deseq_mc.model.design.formula import Formula, Term
from deseq_mc.model.design.matrix import ModelMatrix, rank_of
from deseq_mc.model.design.sheet import SampleSheet

MOST_ROWS, MOST_COLUMNS = 24, 12


def refuse_confounding(
    formula: Formula, matrix: ModelMatrix, sheet: SampleSheet, numeric: Collection[str]
) -> None:
    if matrix.rank == len(matrix.coefficients):
        return
    *others, term = _smallest_dependent_set(formula.terms, matrix)
    if len(term) > 1 and (empty := _empty_cells(sheet, [name for name in term if name not in numeric])):
        raise DataError(
            f"The interaction '{':'.join(term)}' needs samples in every combination, and there are none for "
            f"{listing(empty)}:\n{cross_table(sheet, term[:-1], term[-1:])}\n"
            "Drop the interaction, or join the variables into one sheet column and compare its levels."
        )
    partners = tuple(dict.fromkeys(name for other in others for name in other if name not in term))
    rows, columns = (partners, term) if partners else (term[:-1], term[-1:])
    raise DataError(
        f"In the design '{formula}', '{':'.join(term)}' is confounded with "
        f"{listing(map(':'.join, others)) or 'the intercept'}: no comparison of samples can tell "
        f"their effects apart.\n{cross_table(sheet, rows, columns)}\n"
        "Drop one of them from --design. If individuals lie within groups, number them from 1 in each "
        "group and write '~ group + group:individual + group:condition'."
    )


def cross_table(sheet: SampleSheet, rows: Sequence[str], columns: Sequence[str]) -> str:
    """The number of samples for each combination of values, as aligned text."""
    down, across = _combined(sheet, rows), _combined(sheet, columns)
    samples = Counter(zip(down, across, strict=True))
    row_names, column_names = list(dict.fromkeys(down)), list(dict.fromkeys(across))
    shown = column_names[:MOST_COLUMNS]
    lines = [[f"{':'.join(rows)} \\ {':'.join(columns)}", *shown]]
    lines += [[row, *(str(samples[row, column]) for column in shown)] for row in row_names[:MOST_ROWS]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = "\n".join("  " + "  ".join(map(str.rjust, line, widths)) for line in lines)
    is_cut = len(row_names) > MOST_ROWS or len(column_names) > MOST_COLUMNS
    return text + "\n  (and more)" * is_cut


def _smallest_dependent_set(terms: Sequence[Term], matrix: ModelMatrix) -> list[Term]:
    """Terms that cannot be fitted together, though they can without any one of them."""
    kept = list(terms)
    for term in terms[::-1]:
        fewer = [other for other in kept if other != term]
        columns = np.array([not c.levels or tuple(c.levels) in fewer for c in matrix.coefficients])
        if rank_of(matrix.values[:, columns]) < columns.sum():
            kept = fewer
    return kept


def _empty_cells(sheet: SampleSheet, names: Sequence[str]) -> list[str]:
    """A few of the combinations that no sample has."""
    filled = set(zip(*map(sheet.values, names), strict=True))
    cells = zip(range(len(filled) + MOST_COLUMNS), product(*map(sheet.levels, names)), strict=False)
    return [":".join(cell) for _, cell in cells if cell and cell not in filled]


def _combined(sheet: SampleSheet, names: Sequence[str]) -> list[str]:
    return [":".join(sheet.values(name)[row] for name in names) for row in range(len(sheet.samples))]
