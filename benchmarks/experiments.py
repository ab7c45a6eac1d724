"""The experiments that are timed. Each is a folder with counts.tsv and samples.tsv."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import time_once

BATCHED = "~ batch + condition"
# Genes, reads a gene, options of `simulate`, and the design.
SHAPES = {
    "20,000 × 9": (20_000, 1000, "", "~ condition"),
    "60,000 × 12": (60_000, 400, "--replicates 4 --batches 2 --near-zero 0.4", BATCHED),
    "20,000 × 200": (20_000, 1000, "--conditions 4 --replicates 50 --batches 5", BATCHED),
}


@dataclass(frozen=True)
class Experiment:
    folder: Path
    design: str = "~ condition"

    def read(self, table):
        return pd.read_csv(self.folder / f"{table}.tsv", sep="\t", index_col=0, dtype={"condition": str})

    def write(self, table, frame):
        frame.to_csv(self.folder / f"{table}.tsv", sep="\t")

    @property
    def levels(self):
        return self.read("samples")["condition"].unique()

    def command(self, step):
        return f"deseq-mc {step} counts.tsv -s samples.tsv --design '{self.design}' -q"

    def adjusted(self, test):
        return f"{self.command(test)} | deseq-mc adjust -q > out.tsv"

    def in_python(self, step, keywords):
        call = f"api.{step.replace('-', '_')}(counts, samples, design='{self.design}', {keywords})"
        reading = "counts, samples = api.read('counts.tsv'), pandas.read_table('samples.tsv')"
        return shlex.join(["python", "-c", f"import pandas; from deseq_mc import api; {reading}; {call}"])

    def one_contrast(self):
        return self.adjusted(f"test-pairwise --contrast {self.levels[1]} {self.levels[0]}")


def real(context, name):
    """The counts unzipped, and of the sheet only the conditions."""
    source, experiment = context.real("sets", name).resolve(), Experiment(context.work / name)
    experiment.folder.mkdir(exist_ok=True)
    copy = f"gzip -dc '{source}/counts.tsv.gz' > counts.tsv; cut -f 1,2 '{source}/samples.tsv' > samples.tsv"
    time_once(copy, experiment.folder)
    return experiment


def cohort(context, genes=21_000, samples=1000, batches=20, covariates=8):
    """Real people's counts, each used many times with noise of its own, in batches and with covariates."""
    generator = np.random.default_rng(0)
    people = pd.read_table(context.real("sets", "blood", "counts.tsv.gz"), index_col=0)
    people = people.loc[people.sum(axis=1).nlargest(genes).index].sort_index()
    names = pd.Index([f"s{sample}" for sample in range(samples)], name="sample")
    measured = generator.normal(size=(samples, covariates))
    batch, sex = generator.integers(batches, size=samples), np.arange(samples) % 2
    logs = generator.normal(0, 0.2, (genes, samples)) + generator.normal(0, 0.15, (genes, batches))[:, batch]
    logs += generator.normal(0, 0.05, (genes, covariates)) @ measured.T
    logs += generator.normal(0, 0.3, (genes, 1)) * (generator.random((genes, 1)) < 0.05) * sex
    means = people.to_numpy()[:, generator.integers(people.shape[1], size=samples)] * np.exp(logs)
    numbers = {f"x{n}": [f"{value:.3f}" for value in column] for n, column in enumerate(measured.T)}
    columns = {"batch": [f"b{each}" for each in batch], **numbers, "condition": np.array(["F", "M"])[sex]}
    experiment = Experiment(context.work / "cohort", "~ " + " + ".join(columns))
    experiment.folder.mkdir(exist_ok=True)
    experiment.write("counts", pd.DataFrame(generator.poisson(means), people.index, names))
    experiment.write("samples", pd.DataFrame(columns, names))
    return experiment


def simulated(context, genes, reads=1000, options="", design="~ condition"):
    """It replaces the last one."""
    command = f"deseq-mc simulate -q --genes {genes} --depth {genes * reads} {options} -o simulated/"
    shutil.rmtree(context.work / "simulated", ignore_errors=True)
    time_once(command, context.work)
    return Experiment(context.work / "simulated", design)


def switch_off(experiment, genes, reads):
    """Leave the first genes on in one condition each, at about `reads`, with a stray read here and there."""
    generator, counts = np.random.default_rng(0), experiment.read("counts")
    is_on = (
        generator.choice(experiment.levels, (genes, 1)) == experiment.read("samples")["condition"].to_numpy()
    )
    counts.iloc[:genes] = generator.poisson(np.where(is_on, reads, 0.05))
    experiment.write("counts", counts)


def with_batches(experiment, batches):
    """The samples dealt at random into batches."""
    sheet = experiment.read("samples")
    dealt = np.random.default_rng(0).permutation(len(sheet)) % batches
    experiment.write("samples", sheet.assign(batch=[f"b{batch}" for batch in dealt]))
    return Experiment(experiment.folder, experiment.design.replace("~", "~ batch +"))


def write_sets(experiment, count):
    generator, genes = np.random.default_rng(0), experiment.read("counts").index.to_numpy()
    lines = (
        f"set{n}\tna\t" + "\t".join(generator.choice(genes, generator.integers(15, 200)))
        for n in range(count)
    )
    (experiment.folder / "sets.gmt").write_text("\n".join(lines) + "\n")
