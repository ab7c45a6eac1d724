"""The `power` step: the share of changes that a study would find, by replicates, fold change and depth."""

import logging
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
from scipy.special import ndtri, stdtrit

from deseq_mc.arrays import Floats
from deseq_mc.errors import UsageError
from deseq_mc.model.columns import arrow_of, text_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.design.sheet import formula_of
from deseq_mc.model.names import made_unique
from deseq_mc.model.power import POWER_COLUMNS, WANTED_POWER
from deseq_mc.observations import ENOUGH_READS
from deseq_mc.progress import report_progress
from deseq_mc.steps.by_level import by_level
from deseq_mc.steps.experiment.audit import audited
from deseq_mc.steps.latent import is_latent
from deseq_mc.steps.normalize import ensure_normalized
from deseq_mc.steps.options.run import PowerOptions
from deseq_mc.steps.power.pilot import Pilot, noise_error, pilot_of
from deseq_mc.steps.power.study import Study, simulate_study

log = logging.getLogger(__name__)

FEWEST_GENES, MOST_GENES, SIMULATED_COUNTS = 1000, 6000, 100_000  # for each fold change
COVERAGE = 0.8
MODEL_ERROR = 0.02  # Real genes vary together, and the simulated ones do not.
DIGITS = 3


def estimate_power(table: CountTable, options: PowerOptions) -> pa.Table:
    """Give the power and its interval for each combination of replicates, fold change and depth."""
    if options.by is not None:
        levels = by_level(estimate_power, table, options)[0]
        (name,) = made_unique([options.by], taken=POWER_COLUMNS)
        return pa.concat_tables(
            rows.add_column(0, name, text_of([level] * rows.num_rows)) for level, rows in levels.items()
        )
    table = _with_design(table)
    if is_latent(table):
        reason = (
            "power plans for the test without --latent, whose gain depends on changes that are not yet known"
        )
        if table.fit is None:
            raise UsageError(f"{reason}. Leave out --latent.")
        log.info(f"{reason}.")
    pilot = pilot_of(ensure_normalized(audited(table)))
    error, fold_changes = noise_error(pilot), options.listed("fold_change")
    studies, rows = list(product(options.listed("replicates"), options.listed("depth"))), []
    for done, (replicates, depth) in enumerate(studies, 1):
        study = Study(int(replicates), depth, options.changed, options.alpha)
        estimates = _with_interval(pilot, study, fold_changes, error, options.seed)
        rows += [
            (replicates, size, depth, *each) for size, each in zip(fold_changes, estimates.T, strict=True)
        ]
        report_progress(done, len(studies))
    replicates, *columns = np.array(sorted(rows), dtype=float).T
    _say(pilot, options, np.array(rows, dtype=float))
    return pa.table([arrow_of(replicates.astype(np.int64)), *map(arrow_of, columns)], names=POWER_COLUMNS)


def _with_design(table: CountTable) -> CountTable:
    """Take the samples of a pilot of one condition for replicates, and refuse a pilot without a design."""
    experiment = table.experiment
    terms = experiment and formula_of(experiment)
    if experiment and terms and all(len(experiment.sheet.levels(name)) == 1 for name in terms.variables):
        table = replace(table, experiment=replace(experiment, formula=str(terms.with_terms([])), factor=None))
    design_of(table)
    return table


def _with_interval(pilot: Pilot, study: Study, fold_changes: list[float], error: float, seed: int) -> Floats:
    """Give the power, and the ends of its interval from a noisier and a tighter study."""
    genes = int(np.clip(SIMULATED_COUNTS / (pilot.groups * study.replicates), FEWEST_GENES, MOST_GENES))
    errors = stdtrit(pilot.df, 0.5 + COVERAGE / 2)
    usual, noisier, tighter = (
        simulate_study(pilot, study._replace(noise=np.exp(shift * error)), fold_changes, genes, seed)
        for shift in (0, errors, -errors)
    )
    # The planned study will be tight or loose by chance too, and its power is the mean over that.
    study_df = (pilot.groups - pilot.is_paired) * (study.replicates - 1)
    weight = min(pilot.df / study_df / errors**2 / 2, 1 / 3)
    power = (1 - 2 * weight) * usual.shares + weight * (noisier.shares + tighter.shares)
    inexact = np.hypot(
        ndtri(0.5 + COVERAGE / 2) * np.sqrt(np.abs(power * (1 - power)) / usual.genes), MODEL_ERROR
    )
    below, above = (
        np.hypot(np.maximum(gap, 0), inexact) for gap in (power - noisier.shares, tighter.shares - power)
    )
    return np.clip([power, power - below, power + above], 0, 1).round(DIGITS)


def _say(pilot: Pilot, options: PowerOptions, rows: Floats) -> None:
    """Say what is assumed, and for each fold change and depth the fewest replicates that are enough."""
    size = "pairs" if pilot.is_paired and pilot.groups == 2 else "replicates a group"
    study = f"{pilot.groups} groups" + ", each subject in all of them" * pilot.is_paired
    log.info(
        f"The planned study has {study}, and {100 * options.changed:g}% of its genes change. Power is the "
        f"share of those that reach padj < {options.alpha:g}, among genes with a mean count of "
        f"{ENOUGH_READS} or more."
    )
    depths = options.listed("depth")
    for fold_change, depth in product(options.listed("fold_change"), depths):
        own = rows[(rows[:, 1] == fold_change) & (rows[:, 2] == depth)]
        replicates, _, _, power, low, high = next((row for row in own if row[3] >= WANTED_POWER), own[-1])
        where = "" if depth == 1 else f" at {depth:g} times the depth"
        subject = f"{replicates:.0f} {size} would find"
        found = f"{power:.0%} ({low:.0%} to {high:.0%}) of {fold_change:g}-fold changes{where}."
        log.info(f"{subject} {found}" if power >= WANTED_POWER else f"Even {subject} only {found}")
