"""The count table: raw counts, and what the steps have learned about them."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.model.columns import Column, arrow_of
from deseq_mc.model.design.sheet import Experiment, factor_of, formula_of
from deseq_mc.model.fit import DispersionFit
from deseq_mc.model.history import History, Step, last_settings
from deseq_mc.model.normalization import GivenFactors, Normalization
from deseq_mc.observations import Observations

# By sample, and by the kinds of `sample_file.UNASSIGNED_KINDS`, the reads that the counter gave to no gene.
Unassigned = dict[str, dict[str, int]]


LARGEST_FITTED = 1e10  # Beyond this count a likelihood loses its digits.
NOISELESS = 1e6  # Beyond this, counting adds no noise that could be measured.


@dataclass(frozen=True)
class Bundled:
    """What an object of R holds beside its raw counts, until `set_experiment` has taken it in."""

    experiment: Experiment | None
    design_fault: str | None  # why its design is left out of that
    gene_factors: Floats | None  # samples × genes
    are_lengths: bool  # Lengths leave out the depth of the libraries, which other factors include.
    size_factors: Floats | None


@dataclass(frozen=True)
class CountTable:
    """Raw counts of genes in samples, with what the steps have learned about them.

    With an experiment, `samples` are exactly its sheet's samples, in the sheet's order.
    """

    genes: pa.Table  # `gene`, then the text columns that follow it through every step
    samples: tuple[str, ...]
    counts: NDArray[np.float64]  # whole numbers, samples × genes, C order
    experiment: Experiment | None = None
    normalization: Normalization | None = None
    fit: DispersionFit | None = None
    history: History = ()
    unassigned: Unassigned = field(default_factory=dict)  # may lack samples, and have others
    bundled: Bundled | None = None
    given_factors: GivenFactors | None = None  # for every normalisation; may have other samples too
    measures: dict[str, Column] = field(default_factory=dict)  # as text, such as lengths; not in results

    @property
    def size_factors(self) -> NDArray[np.float64]:
        """Each sample's depth, to be shown. Counts are divided by `factors`, which may differ by gene."""
        return self.normalization.size_factors if self.normalization else np.ones(len(self.samples))

    @property
    def factors(self) -> Floats:
        """What each count is divided by: samples × genes, or one column that holds for all genes."""
        return self.normalization.factors if self.normalization else np.ones((len(self.samples), 1))

    def data(self) -> Observations:
        """Give the counts and their offsets to a fit. It compares a gene's samples, whatever its scale."""
        return Observations(self._counts_within_precision, self.factors)

    @cached_property
    def _counts_within_precision(self) -> NDArray[np.float64]:
        if (excess := self.counts.max(initial=0) / LARGEST_FITTED) <= 1:
            return self.counts
        return np.ceil(self.counts / np.clip(self.counts.max(axis=0) / NOISELESS, 1, excess))

    def normalized(self, genes: slice | Integers = slice(None)) -> Floats:
        """Return the counts of all genes, or of these, divided by their factors."""
        return Observations(self.counts, self.factors).of_genes(genes).normalized()

    def expressed(self) -> NDArray[np.bool_]:
        """Mark the genes that have a read."""
        return self.counts.max(axis=0) > 0

    def base_mean(self, samples: Sequence[int] | None = None) -> NDArray[np.float64]:
        """Return each gene's mean normalised count, over all samples or those at these positions."""
        samples = range(len(self.samples)) if samples is None else samples
        # Sample by sample, so that a gene's mean has the same bits wherever its row is.
        total = np.zeros(self.genes.num_rows)
        for sample in samples:
            total += self.counts[sample] / self.factors[sample]
        return total / len(samples)

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Keep some of the genes, with the fit that all of them gave."""
        fit = self.fit
        if fit is not None:
            fit = replace(fit, columns={name: values[rows] for name, values in fit.columns.items()})
        return replace(
            self,
            genes=self.genes.take(arrow_of(rows)),
            counts=self.counts.take(rows, axis=1),
            normalization=self.normalization and self.normalization.of_genes(rows),
            given_factors=self.given_factors and self.given_factors.of_genes(rows),
            measures={name: values.take(arrow_of(rows)) for name, values in self.measures.items()},
            fit=fit,
        )

    def of_samples(self, rows: NDArray[np.intp]) -> Self:
        """Keep some of the samples, normalised as they were among all. The fit is dropped."""
        experiment, normalization = self.experiment, self.normalization
        return replace(
            self,
            samples=tuple(self.samples[row] for row in rows),
            counts=self.counts[rows],
            experiment=experiment and replace(experiment, sheet=experiment.sheet.take(rows.tolist())),
            normalization=normalization and normalization.of_samples(rows),
            fit=None,
        )

    def fit_digest(self) -> str:
        """Return a checksum of what a test rests on beside the counts: labels, design, factors and fit."""
        assert self.experiment is not None
        sheet, formula = self.experiment.sheet, formula_of(self.experiment)
        labels = map(sheet.values, formula.columns if formula else ())
        samples = sorted(
            zip(self.samples, (f"{each:.8g}" for each in self.size_factors), *labels, strict=True)
        )
        fitted = last_settings(self.history, "dispersion")
        facts: list[object] = [samples, str(formula), sorted(self.experiment.numeric), fitted]
        if formula and (self.experiment.latent or (self.fit and self.fit.has_unequal_groups)):
            facts += [self.experiment.latent, factor_of(formula, self.experiment)]
        if self.normalization and self.normalization.is_by_gene:
            facts.append([(each.name, each.knots.tolist()) for each in self.normalization.curves])
        return f"{zlib.crc32(json.dumps(facts).encode()):08x}"

    def after(self, step: str, **settings: Any) -> Self:
        """Return the table with one more step in its history."""
        return replace(self, history=(*self.history, Step(step, settings)))


def expressed_data(table: CountTable) -> tuple[Flags, Observations]:
    """Mark the genes that have a read, and return their data. Fits and tests see only those."""
    expressed = table.expressed()
    return expressed, table.data() if expressed.all() else table.data().of_genes(np.flatnonzero(expressed))


def spread(values: np.ndarray, expressed: Flags, missing: float = np.nan) -> np.ndarray:
    """Put the other genes back among the values of the expressed ones, along the last axis."""
    every = np.full((*values.shape[:-1], len(expressed)), missing, dtype=values.dtype)
    every[..., expressed] = values
    return every


def plain_table(table: CountTable, values: Floats) -> pa.Table:
    """Make a table for other programs: the genes' text columns, then `values` for each sample."""
    columns = [*table.genes.columns, *map(arrow_of, values)]
    return pa.table(columns, names=[*table.genes.column_names, *table.samples])
