"""`deseq-mc simulate`."""

from pathlib import Path
from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import (
    options_of,
    output_options,
    parsed,
)
from deseq_mc.errors import UsageError
from deseq_mc.steps.options.simulate import SimulateOptions


@click.command("simulate")
@options_of(SimulateOptions)
@click.option("--truth", metavar="PATH", help="Write the truth here.")
@output_options
@handled
def command(output: str, file_format: str | None, truth: str | None, **_: Any) -> None:
    """Simulate counts, a sample sheet and the truth. The defaults are the paper's simulation.

    With a folder for -o, it writes counts.tsv, samples.tsv and truth.tsv there. It replaces only files
    that it wrote itself. Otherwise it writes one count table that carries its sheet and design.

    \b
    Examples:
      deseq-mc simulate --genes 20000 --replicates 3,3,2 --seed 1 -o simulated/
      deseq-mc simulate --paired --truth truth.tsv | deseq-mc test-multi | deseq-mc adjust
    """
    from deseq_mc.io.outputs.lists import is_folder
    from deseq_mc.io.outputs.run_record import write_simulation
    from deseq_mc.io.write import TABLE_SUFFIXES, write_table
    from deseq_mc.model.counts import plain_table
    from deseq_mc.steps.simulate import simulate

    if truth == output:
        raise UsageError(
            "The truth and the counts would go to the same place. Give --truth a file of its own."
        )
    simulation = simulate(parsed(SimulateOptions))
    if not is_folder(output, TABLE_SUFFIXES):
        if truth is not None:
            write_table(simulation.truth, truth)
        write_table(simulation.table, output, file_format)
        return
    plain = plain_table(simulation.table, simulation.table.counts.astype(int))
    tables = {"counts": plain, "samples": simulation.sheet, "truth": simulation.truth}
    write_simulation({f"{name}.{file_format or 'tsv'}": each for name, each in tables.items()}, Path(output))
    if truth is not None:
        write_table(simulation.truth, truth)
