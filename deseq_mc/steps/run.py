"""The whole analysis: the steps of the pipe, one after another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

from deseq_mc.errors import DeseqMcError, UsageError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import tested_design
from deseq_mc.model.history import last_settings
from deseq_mc.model.results import Results
from deseq_mc.steps.adjust.padj import adjust
from deseq_mc.steps.dispersion import COLUMN, PRIOR, ensure_fitted, estimate_dispersion
from deseq_mc.steps.filter import filter_counts
from deseq_mc.steps.normalize import ensure_normalized, normalize
from deseq_mc.steps.testing.multi import MultiOptions, compare_conditions
from deseq_mc.steps.testing.pairwise import PairwiseOptions, compare_pairs
from deseq_mc.steps.testing.sampling import EXACT_METHODS, SamplingOptions

Settings = dict[str, Any]

SAMPLING = tuple(field.name for field in fields(SamplingOptions))
# Each step's options. A step's `method` is given as `<step>_method`.
OPTIONS = {
    "filter": ("min_count", "min_samples", "genes", "exclude_genes"),
    "normalize": ("method", "control_genes", "size_factors"),
    "dispersion": ("method", "fit", "value"),
    "sampling": SAMPLING,
    "multi": tuple(field.name for field in fields(MultiOptions) if field.name not in SAMPLING),
    "pairwise": tuple(field.name for field in fields(PairwiseOptions) if field.name not in SAMPLING),
    "adjust": ("method", "scope", "alpha", "independent_filtering"),
}


@dataclass(frozen=True)
class Analysis:
    normalized: CountTable  # as `normalize` writes it
    fitted: CountTable
    multi: Results
    pairwise: Results


def analyze(table: CountTable, **options: Any) -> Analysis:
    """The options are those of `OPTIONS`; None means not given.

    A table keeps the size factors and dispersions that it comes with, unless options ask for others.
    """
    settings = _by_step(options)
    _share_sampling(settings)
    tested_design(table)
    if settings["filter"]:
        table = filter_counts(table, **settings["filter"])
    with _naming_method("normalize"):
        normalized = _normalized(table, settings["normalize"])
    with _naming_method("dispersion"):
        fitted = _fitted(normalized, settings["dispersion"])
    with _naming_method("pairwise"):
        pairwise = compare_pairs(fitted, PairwiseOptions(**settings["pairwise"]))
    with _naming_method("multi"):
        multi = compare_conditions(fitted, MultiOptions(**settings["multi"]))
    with _naming_method("adjust"):
        return Analysis(normalized, fitted, *_adjusted(multi, pairwise, settings["adjust"]))


def _by_step(options: Settings) -> dict[str, Settings]:
    places = {
        f"{step}_method" if name == "method" else name: (step, name)
        for step, names in OPTIONS.items()
        for name in names
    }
    if unknown := [name for name in options if name not in places]:
        raise UsageError(
            f"There is no option {listing(unknown)}. The options are {listing(places, most=50)}."
        )
    settings: dict[str, Settings] = {step: {} for step in OPTIONS}
    for option, value in options.items():
        if value is not None:
            step, name = places[option]
            settings[step][name] = value
    return settings


def _share_sampling(settings: dict[str, Settings]) -> None:
    """Each goes to the tests that use it. One that neither uses goes to `test-multi`, which refuses it."""
    multi, pairwise = settings["multi"], settings["pairwise"]
    for name, value in settings["sampling"].items():
        users = ("classic",) if name == "ordering" else EXACT_METHODS
        if pairwise.get("method") in users:
            pairwise[name] = value
        if name not in pairwise or (multi.get("method", "exact") in users and value != "double-tail"):
            multi[name] = value


def _normalized(table: CountTable, settings: Settings) -> CountTable:
    return (
        ensure_normalized(table)
        if last_settings(table.history, "normalize") and not settings
        else normalize(table, **settings)
    )


def _fitted(table: CountTable, settings: Settings) -> CountTable:
    if last_settings(table.history, "dispersion") and not settings:
        return ensure_fitted(table, [COLUMN, PRIOR])
    return estimate_dispersion(table, **settings)


def _adjusted(multi: Results, pairwise: Results, settings: Settings) -> tuple[Results, Results]:
    if settings.get("scope") != "staged":
        return adjust([multi], **settings), adjust([pairwise], **settings)
    both = adjust([multi, pairwise], **settings)
    return _own_rows(both, multi, 0), _own_rows(both, pairwise, multi.table.num_rows)


def _own_rows(stacked: Results, part: Results, start: int) -> Results:
    rows = stacked.table.slice(start, part.table.num_rows)
    return replace(stacked, table=rows.select([*part.table.column_names, "padj"]))


@contextmanager
def _naming_method(step: str) -> Iterator[None]:
    """A step's messages speak of `--method`, and here there are five."""
    try:
        yield
    except DeseqMcError as error:
        error.args = (str(error).replace("--method", f"--{step}-method"),)
        raise
