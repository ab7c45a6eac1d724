"""The steps of the command line, on pandas frames.

Keyword options are those of the command of the same name, with underscores for hyphens. A frame of
counts has genes in rows. A frame that a step returns carries its experiment and fit in `attrs`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import pandas as pd

from deseq_mc.io.frames import counts_from_frame, frame_of, results_from_frame, sheet_from_frame
from deseq_mc.io.options import ReadOptions
from deseq_mc.io.read import read_table
from deseq_mc.io.streams import FilePath
from deseq_mc.io.write import write_table
from deseq_mc.model.counts import CountTable, plain_table
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.results import Results
from deseq_mc.steps import normalize as normalizing
from deseq_mc.steps import simulate as simulating
from deseq_mc.steps import transform as transforming
from deseq_mc.steps.adjust import padj as adjusting
from deseq_mc.steps.dispersion import estimate_dispersion
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.filter import filter_table
from deseq_mc.steps.run import analyze
from deseq_mc.steps.testing.multi import MultiOptions, compare_conditions
from deseq_mc.steps.testing.pairwise import PairwiseOptions, compare_pairs

EXPERIMENT_OPTIONS = ("conditions", "design", "factor", "numeric", "collapse")
READING_OPTIONS = tuple(field.name for field in fields(ReadOptions) if field.name != "samples")


def read(path: FilePath, **options: Any) -> pd.DataFrame:
    """Raw counts in any form that the commands read, or a table that a step wrote."""
    table = read_table(path, ReadOptions(**options))
    if isinstance(table, CountTable) and table.experiment is None and table.normalization is None:
        return _raw_frame(table)
    return frame_of(table)


def write(frame: pd.DataFrame, path: FilePath, file_format: str | None = None) -> None:
    """Write a count table or results as the commands do, so that they can go on from it."""
    write_table(_either(frame, None, {}), path, file_format)


def normalize(counts: pd.DataFrame, samples: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
    """Normalised counts. Options: method, control_genes (a list), size_factors (a sheet column)."""
    return frame_of(normalizing.normalize(_counts(counts, samples, options), **options))


def dispersion(counts: pd.DataFrame, samples: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
    """Normalised counts and their dispersions. Options: method, fit, value."""
    return frame_of(estimate_dispersion(_counts(counts, samples, options), **options))


def test_pairwise(counts: pd.DataFrame, samples: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
    """A row per gene and contrast. For example: contrast=("B", "A"), within={"strain": "mut"}."""
    table = _counts(counts, samples, options)
    return frame_of(compare_pairs(table, PairwiseOptions(**_listed(options))))


def test_multi(counts: pd.DataFrame, samples: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
    """A row per gene. Options: method, reduced, level (a list), ordering, sampler, draws, seed."""
    table = _counts(counts, samples, options)
    return frame_of(compare_conditions(table, MultiOptions(**options)))


def adjust(*results: pd.DataFrame, column: str = "pvalue", **options: Any) -> pd.DataFrame:
    """All rows of the tables, with padj. Options: method, scope, alpha, independent_filtering, replace."""
    tables = [results_from_frame(frame, [column]) for frame in results]
    return frame_of(adjusting.adjust(tables, column, **options))


def filter(frame: pd.DataFrame, samples: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
    """The rows of results or of a count table that meet every criterion. `genes` is a list."""
    return frame_of(filter_table(_either(frame, samples, options), **options))


def run(counts: pd.DataFrame, samples: pd.DataFrame | None = None, **options: Any) -> dict[str, pd.DataFrame]:
    """The tables of the whole analysis: normalized, fitted, and the adjusted multi and pairwise."""
    analysis = analyze(_counts(counts, samples, options), **_listed(options))
    return {name: frame_of(table) for name, table in vars(analysis).items()}


def transform(counts: pd.DataFrame, samples: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
    """Genes × samples on a log-like scale. Options: method, remove_batch, fit."""
    return frame_of(transforming.transform(_counts(counts, samples, options), **options))


def simulate(**options: Any) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Raw counts, the sample sheet and the truth."""
    simulation = simulating.simulate(**options)
    return _raw_frame(simulation.table), frame_of(simulation.sheet), frame_of(simulation.truth)


def size_factors(counts: pd.DataFrame) -> pd.Series:
    """Each sample's size factor."""
    table = normalizing.ensure_normalized(counts_from_frame(counts))
    return pd.Series(table.size_factors, index=list(table.samples), name="size_factor")


def coefficients(counts: pd.DataFrame, samples: pd.DataFrame | None = None, **experiment: Any) -> list[str]:
    """The names that `coef` takes: DESeq2's `resultsNames`, without the intercept."""
    return design_of(_counts(counts, samples, experiment)).matrix.names[1:]


def _counts(frame: pd.DataFrame, samples: pd.DataFrame | None, options: dict[str, Any]) -> CountTable:
    """Takes the reading and experiment options out of `options`, which leaves the step's own."""
    sheet = None if samples is None else sheet_from_frame(samples)
    reading = ReadOptions(**_taken(options, READING_OPTIONS), samples=sheet.samples if sheet else ())
    return set_experiment(counts_from_frame(frame, reading), sheet, **_taken(options, EXPERIMENT_OPTIONS))


def _either(
    frame: pd.DataFrame, samples: pd.DataFrame | None, options: dict[str, Any]
) -> CountTable | Results:
    if samples is None and {"pvalue", "padj"} & set(frame.columns):
        return results_from_frame(frame)
    return _counts(frame, samples, options)


def _listed(options: dict[str, Any]) -> dict[str, Any]:
    """One contrast or coefficient may come without a list around it."""
    if options.get("contrast") and isinstance(options["contrast"][0], str):
        options["contrast"] = [options["contrast"]]
    if isinstance(options.get("coef"), str):
        options["coef"] = [options["coef"]]
    return options


def _taken(options: dict[str, Any], names: Sequence[str]) -> Mapping[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def _raw_frame(table: CountTable) -> pd.DataFrame:
    return frame_of(plain_table(table, table.counts.astype(int)))
