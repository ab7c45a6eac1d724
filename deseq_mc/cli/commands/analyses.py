"""The commands that go through all the steps: `run`, `check` and `power`."""

from typing import Any

import click

from deseq_mc.cli.handler import are_one_place, handled
from deseq_mc.cli.options import OUTPUT, options_of, output_options, parsed, table_input, title_option
from deseq_mc.errors import UsageError
from deseq_mc.steps.options.results import SizeOptions
from deseq_mc.steps.options.run import CheckOptions, PowerOptions, RunOptions


@click.command("run")
@click.option(
    "-o", "--output", metavar="DIR", required=True, help="The folder to write into. It is made if need be."
)
@table_input
@options_of(RunOptions)
@click.option("--padj", type=float, metavar="P", help="A hit has padj below this. [default: --alpha]")
@options_of(SizeOptions)
@title_option
@handled
def run_command(output: str, title: str | None, padj: float | None, **_: Any) -> None:
    """Do the whole analysis, and write tables and a report.

    The folder gets multi.tsv and pairwise.tsv (every gene, adjusted), normalized.tsv, fit.parquet,
    report.html, run.json and, with --sets or --check, sets.tsv or check.tsv. With --by each level gets a
    folder of its own. The options are the single steps', each --method under its own name.

    \b
    Examples:
      deseq-mc run counts.tsv -s samples.tsv -o results/
      deseq-mc run counts.tsv -s samples.tsv --design '~ donor + treatment' --reference control \\
        --shrink --fold-change 2 -o results/
    """
    from deseq_mc.cli.run_folder import run_into

    run_into(output, title, padj)


@click.command("check")
@options_of(CheckOptions)
@click.option("--summary", metavar=OUTPUT, help="Also write the checks' numbers here, as JSON.")
@table_input
@output_options
@handled
def check_command(output: str, file_format: str | None, summary: str | None, **_: Any) -> None:
    """Test pairs of conditions, and say how far each list of hits can be trusted.

    The test is run again without the variation that replicates share, with shuffled labels, and without
    each sample in turn. The table is that of `test-pairwise | adjust`, with two more columns: padjLatent is
    the padj without the shared variation, and leaveOneOut is the share of the fits without one sample in
    which the gene is a hit.

    \b
    Examples:
      deseq-mc check counts.tsv -s samples.tsv --contrast treated control -o checked.tsv
      deseq-mc check fit.parquet --shuffles 199 --summary check.json -o checked.tsv
    """
    from deseq_mc.cli.loading import load_counts
    from deseq_mc.io.outputs.lists import write_json
    from deseq_mc.io.write import format_for, write_table
    from deseq_mc.model.checks import summary_of
    from deseq_mc.steps.check import trust

    if are_one_place(summary, output):
        raise UsageError(
            "The table and --summary would be written to one place. Give each a file of its own."
        )
    file_format = format_for(output, file_format)
    results, checks = trust.check(load_counts(), parsed(CheckOptions))
    if summary is not None:  # First, since the reader of a pipe may not wait for the whole table.
        write_json(summary_of(checks), summary)
    write_table(results, output, file_format)


@click.command("power")
@options_of(PowerOptions)
@table_input
@output_options
@handled
def power_command(output: str, file_format: str | None, **_: Any) -> None:
    """Estimate from a pilot how many replicates a study needs.

    There is a row for each combination of --replicates, --fold-change and --depth. Its power is the share
    of the changed genes that the default test would find, among genes with a mean count of 10 or more in the
    pilot; low and high are the ends of an 80% interval. If the pilot's design is paired, so is the study.

    \b
    Examples:
      deseq-mc power pilot.tsv -s samples.tsv > power.tsv
      deseq-mc power pilot.tsv -s samples.tsv --fold-change 1.5 --replicates 3,6,12 \\
        | deseq-mc plot power -o power.png
    """
    from deseq_mc.cli.loading import load_counts
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.power.planning import estimate_power

    options = parsed(PowerOptions)
    write_table(estimate_power(load_counts(), options), output, file_format)
