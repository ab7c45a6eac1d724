"""All that the report shows."""

from dataclasses import dataclass

from deseq_mc.arrays import Integers
from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import (
    Distances,
    Filtering,
    Grouping,
    HeatMap,
    Projection,
    SampleCheck,
    Variances,
)
from deseq_mc.model.hits import Outcome

# Beyond this many contrasts, figures for each would bury the reader and take longer than the analysis.
MOST_DRAWN = 12


@dataclass(frozen=True)
class Overview:
    """What belongs to one outcome is kept under its name."""

    table: CountTable  # fitted
    is_fit_of_results: bool  # False if the fit was made for the report, and the results cannot confirm it
    conditions: Grouping
    covariate: Grouping | None
    check: SampleCheck
    projections: tuple[Projection, ...]
    distances: Distances
    variances: Variances | None
    outcomes: tuple[Outcome, ...]
    gene_rows: dict[str, Integers]  # for each row of an outcome, its gene's place in the table
    heat_maps: dict[str, HeatMap]
    filterings: tuple[Filtering, ...]
