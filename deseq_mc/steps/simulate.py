"""The `simulate` step: an experiment with a known truth. The defaults are the paper's simulation."""

from dataclasses import asdict
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import UsageError
from deseq_mc.model.columns import arrow_of, text_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from deseq_mc.options import require_range
from deseq_mc.stats import simulation as model
from deseq_mc.steps.options.simulate import SimulateOptions

DEFAULT_CONDITIONS = 3
DEFAULT_BLOCK_SD = 0.5
MOST_CELLS = 10**9
# The variable that changes comes last, so it is the one under test.
REPEATED_DESIGNS = {
    "between": "~ visit + condition + (1|subject)",
    "within": "~ condition + visit + (1|subject)",
    "interaction": "~ condition * visit + (1|subject)",
}


class Simulation(NamedTuple):
    """A simulated experiment, and the truth that it was drawn from."""

    table: CountTable  # raw counts, with the experiment set
    truth: pa.Table  # gene, changed (0 or 1), log2FoldChange, mean, dispersion, log2Effect_<level>…
    size_factors: Floats
    sheet: pa.Table


def simulate(scenario: SimulateOptions) -> Simulation:
    """Draw an experiment's counts, with its sample sheet and the truth."""
    sizes, genes = _group_sizes(scenario), scenario.genes
    rng = np.random.default_rng(scenario.seed)
    levels = _layout(scenario, sizes) if scenario.visits == 1 else _repeated_layout(rng, scenario, sizes)
    means = model.draw_means(rng, genes, scenario.depth, scenario.near_zero)
    dispersions = model.draw_dispersions(rng, means, scenario.bcv, scenario.bcv_trend)
    changes = model.draw_effects(
        rng, genes, scenario.changed, np.log2(scenario.fold_change), scenario.effect_sd
    )
    by_cell = changes * _profiles(rng, scenario, len(sizes)) + 0.0  # no -0.0
    cells = levels["condition"] * scenario.visits + levels.get("visit", 0)
    size_factors = model.draw_size_factors(rng, len(cells), scenario.depth_span)
    truth = {"changed": (changes != 0).astype(float), "log2FoldChange": changes}
    truth |= {"mean": means, "dispersion": dispersions}
    spread = np.full(genes, DEFAULT_BLOCK_SD if scenario.block_sd is None else scenario.block_sd)
    if scenario.visits > 1:
        truth["subjectSd"] = spread = model.draw_subject_spreads(rng, spread)
    blocks = [levels[name] for name in ("subject", "batch") if name in levels]
    effects = [(rng.normal(0, spread, (block.max() + 1, genes)), block) for block in blocks]
    counts = model.draw_counts(rng, size_factors, means, dispersions, [(by_cell, cells), *effects])

    ids = text_of([f"gene{number:0{len(str(genes))}}" for number in range(1, genes + 1)])
    sheet = _sheet(levels, sizes)
    formula = "~ " + " + ".join(levels) if scenario.visits == 1 else REPEATED_DESIGNS[scenario.effect]
    table = CountTable(pa.table({"gene": ids}), sheet.samples, counts, Experiment(sheet, formula))
    visits = [f"_visit{n + 1}" for n in range(scenario.visits)] if scenario.visits > 1 else [""]
    names = [f"log2Effect_{name}{visit}" for name in sheet.levels("condition") for visit in visits]
    truth |= dict(zip(names, by_cell, strict=True))
    return Simulation(
        table.after("simulate", **asdict(scenario) | {"conditions": len(sizes), "replicates": sizes}),
        pa.table({"gene": ids} | {name: arrow_of(values) for name, values in truth.items()}),
        size_factors,
        pa.table(
            {name: text_of(texts) for name, texts in ({"sample": sheet.samples} | sheet.columns).items()}
        ),
    )


def _group_sizes(scenario: SimulateOptions) -> list[int]:
    sizes = np.atleast_1d(scenario.replicates).tolist()
    if len(sizes) == 1:
        sizes *= scenario.conditions or DEFAULT_CONDITIONS
    if not sizes or scenario.conditions not in (None, len(sizes)):
        raise UsageError(
            f"--replicates lists {len(sizes)} conditions, which --conditions contradicts. "
            "Give one number for all conditions, or one for each."
        )
    require_range("--replicates", min(sizes), 1)
    if sum(sizes) * scenario.visits * scenario.genes > MOST_CELLS:
        raise UsageError(f"That is more than {MOST_CELLS:,} counts. Ask for fewer genes or samples.")
    return sizes


def _layout(scenario: SimulateOptions, sizes: list[int]) -> dict[str, Integers]:
    """Each sample's level of each variable, in the order of the design."""
    replicate = np.concatenate([np.arange(size) for size in sizes])
    if scenario.missing_visits or scenario.effect != "between":
        raise UsageError("--missing-visits and --effect describe repeated measures. Add --visits 2 or more.")
    if scenario.batches > max(sizes):
        raise UsageError(f"--batches {scenario.batches} needs as many --replicates in some condition.")
    if scenario.paired and (scenario.batches > 1 or sorted(sizes)[-2] < 2):
        raise UsageError("--paired needs at least 2 --replicates in two conditions, and no --batches.")
    levels = {"condition": np.repeat(np.arange(len(sizes)), sizes)}
    if scenario.paired:
        return {"subject": replicate} | levels
    if scenario.batches > 1:
        return {"batch": replicate % scenario.batches} | levels
    if scenario.block_sd is not None:
        raise UsageError(
            "--block-sd is the effect of batches or subjects. Add --batches, --paired or --visits."
        )
    return levels


def _repeated_layout(
    rng: np.random.Generator, scenario: SimulateOptions, sizes: list[int]
) -> dict[str, Integers]:
    if scenario.paired or scenario.batches > 1:
        raise UsageError("--visits makes its own subjects. Leave out --paired and --batches.")
    is_first = np.concatenate([np.arange(size) == 0 for size in sizes])
    subject, visit = np.nonzero(
        model.draw_attendance(rng, is_first, scenario.visits, scenario.missing_visits)
    )
    return {"subject": subject, "visit": visit, "condition": np.repeat(np.arange(len(sizes)), sizes)[subject]}


def _profiles(rng: np.random.Generator, scenario: SimulateOptions, conditions: int) -> Floats:
    """The part of a gene's effect that each visit of each condition shows."""
    profiles = np.ones((conditions, scenario.visits, scenario.genes))
    if scenario.effect != "within":
        profiles *= model.draw_profiles(rng, scenario.genes, conditions, scenario.pattern)[:, None]
    if scenario.effect != "between":
        profiles *= model.draw_profiles(rng, scenario.genes, scenario.visits, scenario.pattern)
    return profiles.reshape(-1, scenario.genes)


def _sheet(levels: dict[str, Integers], sizes: list[int]) -> SampleSheet:
    lettered = len(sizes) <= len(ascii_uppercase)
    names = [ascii_uppercase[index] if lettered else f"C{index + 1}_" for index in range(len(sizes))]
    samples = [f"{name}{n + 1}" for name, size in zip(names, sizes, strict=True) for n in range(size)]
    if "visit" in levels:
        samples = [f"{samples[i]}_{n + 1}" for i, n in zip(levels["subject"], levels["visit"], strict=True)]
    columns = {"condition": tuple(names[level].rstrip("_") for level in levels["condition"])}
    for variable, values in levels.items():
        columns.setdefault(variable, tuple(f"{variable}{level + 1}" for level in values))
    return SampleSheet(tuple(samples), columns)
