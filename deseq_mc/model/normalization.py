"""What a table's counts are divided by: a factor for each sample, and perhaps one for each gene too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from deseq_mc.arrays import Floats, Integers

ABUNDANCE = "abundance"  # what `--bias` calls a gene's mean count


@dataclass(frozen=True)
class GivenFactors:
    """Factors that came with the counts. They are found by a sample's name, and so outlast a subset."""

    samples: tuple[str, ...]
    values: Floats  # samples × genes
    include_depth: bool  # Transcript lengths do not: size factors are still to be multiplied in.

    def of(self, samples: Sequence[str]) -> Floats:
        """Return the factors of these samples. Those without depth get a geometric mean of 1 in each gene."""
        values = self.of_samples(samples).values
        # Summed sample by sample, so that a gene's mean has the same bits wherever its row is.
        return values if self.include_depth else values / np.exp(sum(map(np.log, values)) / len(values))

    def of_genes(self, genes: Integers) -> Self:
        """Keep the genes at these rows."""
        return replace(self, values=self.values.take(genes, axis=1))

    def of_samples(self, samples: Sequence[str]) -> Self:
        """Keep the samples of these names, in this order."""
        if tuple(samples) == self.samples:
            return self
        rows = {sample: row for row, sample in enumerate(self.samples)}
        return replace(self, samples=tuple(samples), values=self.values[[rows[name] for name in samples]])


@dataclass(frozen=True)
class BiasCurve:
    """Each sample's log factor along one property of the genes: straight between knots, and level beyond."""

    name: str
    values: Floats  # the property of each gene; NaN where it is unknown
    knots: Floats  # values of the property, ascending
    heights: Floats  # samples × knots, in natural logs

    def add_to(self, logs: Floats) -> None:
        """Add each gene's height to a matrix of samples × genes. A gene without a value gets nothing."""
        known = ~np.isnan(self.values)
        places = np.interp(np.where(known, self.values, 0), self.knots, np.arange(len(self.knots)))
        left = np.minimum(places.astype(np.intp), len(self.knots) - 2)
        to_right = (places - left) * known
        to_left = known - to_right
        for sample, heights in zip(logs, self.heights, strict=True):
            sample += to_left * heights[left] + to_right * heights[1:][left]


@dataclass(frozen=True)
class Normalization:
    """The factors of a table, and the settings that give them again for other samples."""

    size_factors: Floats
    method: str  # stable, ratio, poscounts, tmm, total or given
    control_genes: tuple[str, ...] | None = None
    sheet_column: str | None = None  # where given size factors came from
    curves: tuple[BiasCurve, ...] = ()
    given: GivenFactors | None = None  # of exactly the table's samples, in their order

    @property
    def is_by_gene(self) -> bool:
        """Whether the genes of one sample differ in their factors."""
        return bool(self.curves or self.given)

    @cached_property
    def factors(self) -> Floats:
        """Return what each count is divided by: samples × genes, or one column that holds for all genes."""
        if self.given and self.given.include_depth:
            return self.given.values
        factors = self.size_factors[:, None]
        if self.given:
            factors = factors * self.given.of(self.given.samples)
        if not self.curves:
            return factors
        logs = np.zeros((len(factors), len(self.curves[0].values)))
        for curve in self.curves:
            curve.add_to(logs)
        return np.multiply(np.exp(logs, out=logs), factors, out=logs)

    def of_genes(self, genes: Integers) -> Self:
        """Keep some of the genes, each with the factors that it had."""
        curves = tuple(replace(curve, values=curve.values[genes]) for curve in self.curves)
        return replace(self, curves=curves, given=self.given and self.given.of_genes(genes))

    def of_samples(self, rows: Integers | Sequence[int]) -> Self:
        """Keep some of the samples, or put them in another order."""
        rows, given = np.asarray(rows), self.given
        given = given and given.of_samples([given.samples[row] for row in rows])
        curves = tuple(replace(curve, heights=curve.heights[rows]) for curve in self.curves)
        return replace(self, size_factors=self.size_factors[rows], curves=curves, given=given)
