"""Print each section's timings as a Markdown table. A figure that misses its target is in bold."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import click

from benchmarks import experiments
from benchmarks.experiments import SHAPES, real, simulated, switch_off, with_batches
from benchmarks.features import FEATURES
from benchmarks.timing import peer_command, time_once, timed
from verification.harness import INSTALL_R, Context, MissingPrerequisiteError

REAL_SETS = (
    "wong_rpos",
    "stoebel_rpos8",
    "pasilla",
    "airway",
    "wsbim_sirna",
    "wsbim_both",
    "mammary",
    "fission",
    "montgomery",
    "yeast48",
)
HELD_OUT = ("blood", "geuvadis")


def row(*cells):
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    click.echo(f"| {' | '.join(texts)} |")


def header(*names):
    row(*names)
    row("---", *["--:"] * (len(names) - 1))


def judged(value, at_least=0, at_most=float("inf")):
    return f"{value:.2f}" if at_least <= value <= at_most else f"**{value:.2f}**"


def seconds(command, experiment):
    return timed(command, experiment.folder).seconds


def beside_voom(named, targets):
    """The peer's time is for one contrast. Its F test takes no less."""
    header("Data", "voom, s", "One contrast, s", "Ratio", "`test-multi`, s", "Ratio", "`run`, s", "Ratio")
    row("Target", "", "", targets[0], "", targets[1], "", targets[2])
    for name, experiment in named:
        peer, cells = seconds(peer_command("voom", experiment.design), experiment), []
        commands = (
            experiment.one_contrast(),
            experiment.adjusted("test-multi"),
            experiment.command(f"run --reference {experiment.levels[0]} -o results"),
        )
        for command, target in zip(commands, targets, strict=True):
            ours = seconds(command, experiment)
            cells += [ours, judged(peer / ours, at_least=target)]
        row(name, peer, *cells)


def sets(context):
    for names, targets in (REAL_SETS, (2.5, 2, 1)), (HELD_OUT, (3, 3, 1)):
        beside_voom(((f"`{name}`", real(context, name)) for name in names), targets)


def shapes(context):
    beside_voom(((name, simulated(context, *shape)) for name, shape in SHAPES.items()), (3, 2, 1))


def cohort(context):
    experiment = experiments.cohort(context)
    peer = seconds(peer_command("voom", experiment.design), experiment)
    header("21,000 × 1,000, 20 batches and 8 covariates", "s", "Ratio", "Target", "MiB, at most 1,536")
    row("voom", peer, "", "", "")
    jobs = (
        ("One contrast", experiment.one_contrast(), 5),
        ("`run`", experiment.command("run -o results"), 2.5),
    )
    for name, command, target in jobs:
        ours = timed(command, experiment.folder)
        row(name, ours.seconds, judged(peer / ours.seconds, at_least=target), target, ours.peak_mib)


def pairs(context):
    fission = real(context, "fission")
    header("All 66 pairs of `fission`", "s", "Times voom's one contrast", "Target")
    peer = seconds(peer_command("voom", fission.design), fission)
    ours = seconds(fission.command("run -o results"), fission)
    row("`run`", ours, judged(ours / peer, at_most=3), 3)
    ours = seconds("deseq-mc export results/pairwise.tsv --as xlsx -q -o out.xlsx", fission)
    row("`export --as xlsx`", judged(ours, at_most=5), "", "5 s")


def subjects(context):
    fixed = simulated(
        context, 20_000, 1000, "--conditions 2 --replicates 10 --visits 3", "~ visit + condition"
    )
    mixed = replace(fixed, design=f"{fixed.design} + (1|subject)")
    ours, peer = seconds(mixed.one_contrast(), mixed), seconds(peer_command("blocked", fixed.design), fixed)
    plain = seconds(fixed.adjusted("test-pairwise --ignore subject"), fixed)
    header("20,000 × 60, 20 subjects", "s", "Ratio", "Target")
    row("`(1\\|subject)`", ours, "", "")
    row("voom with `duplicateCorrelation`", peer, judged(peer / ours, at_least=10), "10 or more")
    row("Fixed effects", plain, judged(ours / plain, at_most=3), "3 or less")


def cliffs(context):
    header("Hard case", "s", "Ordinary, s", "Ratio, target 5")

    def compare(name, hard, ordinary):
        row(name, hard, ordinary, judged(hard / ordinary, at_most=5))

    for conditions in (24, 50):
        experiment = simulated(context, 500, options=f"--conditions {conditions}")
        ordinary = seconds(experiment.adjusted("test-multi"), experiment)
        for reads in (5, 1000):
            switch_off(experiment, 200, reads)
            name = f"200 of 500 genes on in one of {conditions} conditions, at {reads:,} reads"
            compare(name, seconds(experiment.adjusted("test-multi"), experiment), ordinary)
    options = "--conditions 2 --replicates 300 --paired"
    paired = simulated(context, 20_000, options=options, design="~ subject + condition")
    ordinary, batched = seconds(paired.one_contrast(), paired), with_batches(paired, 40)
    compare("300 donors in 40 batches, against none", seconds(batched.one_contrast(), batched), ordinary)


def levels(context):
    header("Job", "s", "Plain job, s", "Ratio", "Target")

    def compare(name, hard, plain, target):
        row(name, hard, plain, judged(hard / plain, at_most=target), target)

    experiment = simulated(context, 5000, options="--conditions 50")
    steps = "test-pairwise --each-vs-rest", f"test-pairwise --reference {experiment.levels[0]}"
    times = (seconds(experiment.adjusted(step), experiment) for step in steps)
    compare("`--each-vs-rest` of 50 levels, against `--reference`", *times, 2)
    options, design = "--conditions 2 --replicates 300 --paired", "~ subject + condition"
    fixed = with_batches(simulated(context, 1000, options=options, design=design), 40)
    mixed = replace(fixed, design="~ batch + condition + (1|subject)")
    times = (seconds(each.one_contrast(), each) for each in (mixed, fixed))
    compare("`(1\\|subject)` of 300 donors in 40 batches, against fixed donors", *times, 3)
    cells = simulated(context, 10_000, options="--conditions 2 --replicates 200 --batches 50")
    times = (seconds(cells.command(f"run --by batch -o results --threads {n}"), cells) for n in (2, 1))
    compare("`run --by` of 50 levels, on two threads against one", *times, 1)


def scaling(context):
    header("Genes × samples", "One contrast, s", "MiB", "`test-multi`, s", "MiB")
    for genes, replicates in ((20_000, 3), (200_000, 3), (20_000, 30), (20_000, 300)):
        experiment = simulated(context, genes, options=f"--replicates {replicates}")
        jobs = experiment.one_contrast(), experiment.adjusted("test-multi")
        pair, multi = (timed(job, experiment.folder) for job in jobs)
        row(f"{genes:,} × {3 * replicates}", pair.seconds, pair.peak_mib, multi.seconds, multi.peak_mib)


def features(context):
    """At the usual size and at ten times the genes."""
    header("Seconds, at 20,000 / 200,000 genes", "Command", "Pipe, from `dispersion`", "Python API")
    for name, feature in FEATURES.items():
        times = []
        for genes in (20_000, 200_000):
            experiment = simulated(context, genes, options=feature.scenario, design=feature.design)
            feature.prepare(experiment)
            times.append([time_once(job, experiment.folder).seconds for job in feature.jobs(experiment)])
        row(name, *(f"{usual:.1f} / {large:.1f}" for usual, large in zip(*times, strict=True)))


def deseq2(context):
    name, shape = next(iter(SHAPES.items()))
    experiment = simulated(context, *shape)
    peer = seconds(peer_command("deseq2", experiment.design), experiment)
    ours = seconds(experiment.one_contrast(), experiment)
    header("Data", "DESeq2, s", "One contrast, s", "Ratio")
    row(name, peer, ours, round(peer / ours))


# A command's peak of memory starts at that of this process, so `scaling` precedes the making of the cohort.
SECTIONS = {
    section.__name__: section
    for section in (scaling, sets, shapes, cohort, pairs, subjects, cliffs, levels, features, deseq2)
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Folder of the real data.")
@click.option("--work", type=click.Path(path_type=Path), default="build/bench", help="Scratch folder.")
def bench(sections, data, work):
    sections = sections or list(SECTIONS)
    if set(sections) - {"cliffs", "levels", "scaling"} and shutil.which("Rscript") is None:
        sys.exit(f"The peers need R. {INSTALL_R}")
    work.mkdir(parents=True, exist_ok=True)
    for name in sections:
        click.echo(f"\n## {name}\n")
        try:
            SECTIONS[name](Context(data, work))
        except MissingPrerequisiteError as missing:
            click.echo(f"Not run. {missing}")


if __name__ == "__main__":
    bench()
