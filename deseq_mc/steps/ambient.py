"""Under `--by`, mark the changes that ambient RNA from another level explains."""

import re

import numpy as np

from deseq_mc.arrays import Integers, sums_by
from deseq_mc.model.ambient import AMBIENT, AmbientRna
from deseq_mc.model.columns import arrow_of, codes_of, labels_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import Design, tested_design
from deseq_mc.model.headings import plain_name
from deseq_mc.model.numbers import is_number
from deseq_mc.model.results import Results, numbers_or_missing
from deseq_mc.stats.samples.ambient import explains, floor_of, following
from deseq_mc.stats.samples.composition import SURE
from deseq_mc.steps.experiment.screening import cell_numbers

# Levels such as these, and numbers, are captured apart even if they are sums of cells.
NEVER_MIXED = re.compile(r"^(?:tissue|organ|region|site|dose|time|day)s?(?:_?(?:type|point|name))?$")
LARGEST_PVALUE = 0.1  # Above this a row is no hit at any usual level, and has no change to explain.
LEAST_PART = 0.2  # of a gene's reads: with less, ambient RNA cannot make half of a clear change


class Captures:
    """A table's reads by level, and by the capture in which the cells of several levels lay together."""

    def __init__(self, table: CountTable, column: str) -> None:
        design = tested_design(table)
        self._table, self._names = table, design.sheet.levels(column)
        self._are_apart = bool(NEVER_MIXED.search(plain_name(column))) or all(map(is_number, self._names))
        self._levels = design.sheet.codes([column])
        self._captures, self._depths = _captures(design, column), table.counts.sum(axis=1)
        self._by_level = sums_by(table.counts, self._levels)
        self._by_capture = sums_by(table.counts, self._captures)
        self._reads = np.zeros((len(self._by_capture), len(self._names)))
        np.add.at(self._reads, (self._captures, self._levels), self._depths)

    def ambient_in(self, level: str) -> AmbientRna | None:
        """Estimate a level's ambient RNA, or return None unless the counts show that there is any."""
        if self._are_apart:
            return None
        code = self._names.index(level)
        rows = np.flatnonzero(self._levels == code)
        counts, depths, captures = self._table.counts[rows], self._depths[rows], self._captures[rows]
        totals = self._reads.sum(axis=1)[captures, None]
        foreign = (self._by_capture[captures] - sums_by(counts, captures)[captures]) / totals
        observed, possible = self._by_level[code], depths @ foreign
        if (floor := floor_of(observed, possible)) is None:
            return None
        genes = np.flatnonzero(floor.rate * possible > LEAST_PART * observed)
        others = self._by_level[:, genes] * (np.arange(len(self._names)) != code)[:, None]
        sources = others.argmax(axis=0)
        seen = np.unique(sources)
        reads = counts[:, genes] @ (sources[:, None] == seen)
        slope, error = following(reads, depths, self._reads[np.ix_(captures, seen)] / totals)
        follows = slope > max(LEAST_PART, SURE * error)
        # Where the types keep their shares, only the sheet can tell cells from tissues.
        may_follow = floor.is_level and slope + SURE * error > 1 and cell_numbers(self._table) is not None
        if not (follows or may_follow):
            return None
        return AmbientRna(
            tuple(self._table.genes.column(0).take(arrow_of(genes)).to_pylist()),
            tuple(self._names[source] for source in sources),
            tuple(self._table.samples[row] for row in rows),
            counts[:, genes] / depths[:, None],
            floor.rate * foreign[:, genes],
        )


def with_ambient_status(results: Results, table: CountTable, ambient: AmbientRna) -> Results:
    """Give the status `ambient:LEVEL` to the rows whose change is mostly that of the ambient RNA."""
    if results.is_of_sets:
        return results
    design = tested_design(table)
    samples = np.array([ambient.samples.index(sample) for sample in table.samples])
    known = {gene: place for place, gene in enumerate(ambient.genes)}
    of_rows, ids = codes_of(results.table.column(0))
    places = np.array([known.get(gene, -1) for gene in ids])[of_rows]
    codes, names = codes_of(results.column("status"))
    is_open = np.isin(np.array(names), ("ok", "zero_group"))[codes] & (places >= 0)
    is_open &= numbers_or_missing(results, "pvalue") < LARGEST_PVALUE
    codes, levels = codes.astype(np.int32), list(dict.fromkeys(ambient.sources))
    source_codes = len(names) + np.array([levels.index(source) for source in ambient.sources])
    for rows, record in results.contrasts.values():
        compared, columns = _compared(design, record.hypothesis.sides)
        explained = explains(
            ambient.observed[samples[compared]], ambient.expected[samples[compared]], columns
        )
        marked = rows[is_open[rows] & explained[places[rows]]]
        codes[marked] = source_codes[places[marked]]
    return results.with_column("status", labels_of(codes, [*names, *(AMBIENT + level for level in levels)]))


def _compared(design: Design, sides: tuple[str, ...]) -> tuple[Integers, np.ndarray]:
    """Return the samples that a contrast compares, and their columns of the variables under test."""
    is_tested = [bool(set(each.levels) & set(design.tested_variables)) for each in design.matrix.coefficients]
    samples = np.arange(len(design.groups))
    if len(sides) > 1 and set(sides) <= set(design.levels):
        samples = np.flatnonzero(np.isin(design.groups, [design.levels.index(side) for side in sides]))
    return samples, design.matrix.values[np.ix_(samples, np.flatnonzero(is_tested))]


def _captures(design: Design, column: str) -> Integers:
    """Number the captures: by the design's other variables, and by any column such as the donor."""
    sheet = design.sheet
    shared = [name for name in design.terms.columns if not sheet.determines([name], [column])]
    options = [sheet.codes([*shared, name]) for name in sheet.columns if name != column]
    levels = sheet.codes([column])
    single = [codes for codes in options if len(set(zip(codes, levels, strict=True))) == len(codes)]
    mixed = [codes for codes in single if np.median(np.bincount(codes)) > 1]
    return min(mixed, key=np.max, default=sheet.codes(shared))
