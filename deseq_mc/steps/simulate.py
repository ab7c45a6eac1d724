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


class Simulation(NamedTuple):
    table: CountTable  # raw counts, with the experiment set
    truth: pa.Table  # gene, changed (0 or 1), log2FoldChange, mean, dispersion, log2Effect_<level>…
    size_factors: Floats
    sheet: pa.Table


def simulate(scenario: SimulateOptions) -> Simulation:
    sizes = _group_sizes(scenario)
    levels = _layout(scenario, sizes)
    rng = np.random.default_rng(scenario.seed)
    genes = scenario.genes
    means = model.draw_means(rng, genes, scenario.depth, scenario.near_zero)
    dispersions = model.draw_dispersions(rng, means, scenario.bcv, scenario.bcv_trend)
    changes = model.draw_effects(
        rng, genes, scenario.changed, np.log2(scenario.fold_change), scenario.effect_sd
    )
    by_condition = changes * model.draw_profiles(rng, genes, len(sizes), scenario.pattern) + 0.0  # no -0.0
    size_factors = model.draw_size_factors(rng, sum(sizes), scenario.depth_span)
    effects = [(by_condition, levels["condition"]), *_block_effects(rng, scenario, levels)]
    counts = model.draw_counts(rng, size_factors, means, dispersions, effects)

    ids = text_of([f"gene{number:0{len(str(genes))}}" for number in range(1, genes + 1)])
    experiment = _experiment(levels, sizes)
    table = CountTable(pa.table({"gene": ids}), experiment.sheet.samples, counts, experiment)
    truth = {"changed": (changes != 0).astype(float), "log2FoldChange": changes}
    truth |= {"mean": means, "dispersion": dispersions}
    names = experiment.sheet.levels("condition")
    truth |= {f"log2Effect_{name}": values for name, values in zip(names, by_condition, strict=True)}
    sheet = {"sample": table.samples} | experiment.sheet.columns
    return Simulation(
        table.after("simulate", **asdict(scenario) | {"conditions": len(sizes), "replicates": sizes}),
        pa.table({"gene": ids} | {name: arrow_of(values) for name, values in truth.items()}),
        size_factors,
        pa.table({name: text_of(texts) for name, texts in sheet.items()}),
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
    if sum(sizes) * scenario.genes > MOST_CELLS:
        raise UsageError(f"That is more than {MOST_CELLS:,} counts. Ask for fewer genes or samples.")
    return sizes


def _layout(scenario: SimulateOptions, sizes: list[int]) -> dict[str, Integers]:
    """Each sample's level of each variable, in the order of the design."""
    replicate = np.concatenate([np.arange(size) for size in sizes])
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
        raise UsageError("--block-sd is the effect of batches or subjects. Add --batches or --paired.")
    return levels


def _block_effects(
    rng: np.random.Generator, scenario: SimulateOptions, levels: dict[str, Integers]
) -> list[tuple[Floats, Integers]]:
    spread = DEFAULT_BLOCK_SD if scenario.block_sd is None else scenario.block_sd
    blocks = [values for name, values in levels.items() if name != "condition"]
    return [(rng.normal(0, spread, (block.max() + 1, scenario.genes)), block) for block in blocks]


def _experiment(levels: dict[str, Integers], sizes: list[int]) -> Experiment:
    lettered = len(sizes) <= len(ascii_uppercase)
    names = [ascii_uppercase[index] if lettered else f"C{index + 1}_" for index in range(len(sizes))]
    samples = tuple(f"{name}{n + 1}" for name, size in zip(names, sizes, strict=True) for n in range(size))
    columns = {"condition": tuple(names[level].rstrip("_") for level in levels["condition"])}
    for variable in levels.keys() - columns.keys():
        columns[variable] = tuple(f"{variable}{level + 1}" for level in levels[variable])
    return Experiment(SampleSheet(samples, columns), "~ " + " + ".join(levels))
