"""Take in what an object of R holds beside its counts: the design, and lengths or factors."""

import logging
from dataclasses import replace

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import Experiment
from deseq_mc.stats.samples.size_factors import median_of_ratios
from deseq_mc.steps.experiment.given_factors import with_gene_factors
from deseq_mc.steps.options.experiment import ExperimentOptions

log = logging.getLogger(__name__)


def unbundled(table: CountTable, options: ExperimentOptions) -> tuple[CountTable, Experiment | None]:
    """Return the table with its object's factors, and the experiment that the options are to change."""
    bundled = table.bundled
    if bundled is None:
        return table, table.experiment
    if bundled.design_fault and not (options.design or options.conditions):
        columns = listing(bundled.experiment.sheet.columns, most=30) if bundled.experiment else "none"
        raise DataError(
            f"{bundled.design_fault}, and no code of R is run. Give --design, in which spline(time, 3) is a "
            f"curve. The object's columns are {columns}; to use others, give a sheet with -s."
        )
    if bundled.gene_factors is not None and not (bundled.are_lengths and options.lengths is not None):
        table = with_gene_factors(table, bundled.gene_factors, include_depth=not bundled.are_lengths)
    if bundled.size_factors is not None:
        table = _with_size_factors(table, bundled.size_factors)
    return replace(table, bundled=None), bundled.experiment


def _with_size_factors(table: CountTable, size_factors: Floats) -> CountTable:
    """Keep size factors that someone chose, as from spike-ins. DESeq2's default ones say nothing new."""
    has_ratios = table.counts.min(axis=0).any()
    if has_ratios and np.allclose(size_factors, median_of_ratios(table.counts), rtol=1e-6):
        return table
    log.info(
        "The object has size factors of its own, which are used. To estimate them anew, give `normalize` "
        "--method stable, or `run` --normalize-method stable."
    )
    return with_gene_factors(table, np.broadcast_to(size_factors[:, None], table.counts.shape), True)
