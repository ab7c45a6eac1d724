"""Take in what an object of R holds beside its counts: the design, and lengths or factors."""

from dataclasses import replace

from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import Experiment
from deseq_mc.steps.experiment.given_factors import with_gene_factors
from deseq_mc.steps.options.experiment import ExperimentOptions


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
    return replace(table, bundled=None), bundled.experiment
