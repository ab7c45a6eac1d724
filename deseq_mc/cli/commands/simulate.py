"""`deseq-mc simulate`."""

from pathlib import Path
from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import output_options

TABLE_SUFFIXES = (".tsv", ".txt", ".csv", ".gz", ".parquet")


def _whole_numbers(ctx: click.Context, param: click.Parameter, text: str) -> list[int]:
    return [click.INT(part, param, ctx) for part in text.split(",")]


@click.command("simulate", context_settings={"show_default": True})
@click.option("--genes", default=1000, metavar="N", help="Number of genes.")
@click.option("--conditions", type=int, metavar="N", help="Number of conditions. [default: 3]")
@click.option(
    "--replicates",
    default="3",
    metavar="N[,N...]",
    callback=_whole_numbers,
    help="For all conditions, or each.",
)
@click.option("--depth", default=1.1e6, metavar="READS", help="Reads in a typical library.")
@click.option(
    "--depth-span",
    type=float,
    metavar="X",
    help="Deepest library over shallowest. [default: log-normal depths]",
)
@click.option("--changed", default=0.1, metavar="SHARE", help="Share of genes that change; half go up.")
@click.option("--fold-change", default=2.0, metavar="X", help="Size of a change.")
@click.option("--effect-sd", default=0.0, metavar="X", help="Spread of that size among genes, in log2.")
@click.option(
    "--pattern",
    type=click.Choice(["last", "any", "graded"]),
    default="last",
    help="A gene changes in the last condition, in any one, or in even steps over all.",
)
@click.option(
    "--near-zero", default=0.0, metavar="SHARE", help="Share of genes with under one read a sample."
)
@click.option("--bcv", default=0.2, metavar="X", help="Biological CV of an abundant gene.")
@click.option("--bcv-trend", default=1.0, metavar="X", help="The CV rises by this over √mean.")
@click.option("--batches", default=1, metavar="N", help="Deal each condition's replicates into batches.")
@click.option("--paired", is_flag=True, help="Replicate n of every condition comes from subject n.")
@click.option(
    "--block-sd", type=float, metavar="X", help="Effect of a batch or subject, in log2. [default: 0.5]"
)
@click.option("--seed", default=0, metavar="N", help="The same seed gives the same counts.")
@click.option("--truth", metavar="PATH", help="Write the truth here.")
@output_options
@handled
def command(output: str, file_format: str | None, truth: str | None, **options: Any) -> None:
    """Simulate counts, a sample sheet and the truth. The defaults are the paper's simulation.

    With a folder for -o, it writes counts.tsv, samples.tsv and truth.tsv there. Otherwise it writes one
    count table that carries its sheet and design.

    \b
    Examples:
      deseq-mc simulate --genes 20000 --replicates 3,3,2 --seed 1 -o simulated/
      deseq-mc simulate --paired --truth truth.tsv | deseq-mc test-multi | deseq-mc adjust
    """
    from deseq_mc.io.write import write_table
    from deseq_mc.model.counts import plain_table
    from deseq_mc.steps.simulate import simulate

    simulation = simulate(**options)
    if truth is not None:
        write_table(simulation.truth, truth)
    if not _is_folder(output):
        write_table(simulation.table, output, file_format)
        return
    Path(output).mkdir(parents=True, exist_ok=True)
    plain = plain_table(simulation.table, simulation.table.counts.astype(int))
    for name, table in {"counts": plain, "samples": simulation.sheet, "truth": simulation.truth}.items():
        write_table(table, str(Path(output, f"{name}.{file_format or 'tsv'}")), file_format)


def _is_folder(output: str) -> bool:
    path = Path(output)
    if output == "-" or path.exists():
        return output != "-" and path.is_dir()
    return output.endswith("/") or path.suffix.lower() not in TABLE_SUFFIXES
