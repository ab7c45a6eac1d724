"""The commands that take tables through one step, or describe one."""

import json
from importlib import import_module
from typing import Any

import click

from deseq_mc.cli.handler import handled, handled_in_place
from deseq_mc.cli.options import (
    options_of,
    output_option,
    output_options,
    parsed,
    sources_argument,
    table_input,
)
from deseq_mc.options import Options
from deseq_mc.steps.options.fitting import DispersionOptions, NormalizeOptions, TransformOptions
from deseq_mc.steps.options.results import AdjustOptions, FilterOptions
from deseq_mc.steps.options.testing import EnrichOptions, MultiOptions, PairwiseOptions


def step_command(
    name: str,
    step: str,
    definition: type[Options],
    help: str,
    in_place: bool = False,
    takes_results: bool = False,
    is_test: bool = False,
) -> click.Command:
    """Make the command of a `module:function` in `steps`, which is imported only when it runs."""

    def run(output: str, file_format: str | None, **_: Any) -> None:
        from deseq_mc.cli.loading import load_counts, load_table
        from deseq_mc.io.write import write_table

        module, function = step.split(":")
        compute, options = getattr(import_module(f"deseq_mc.steps.{module}"), function), parsed(definition)
        table: Any = load_table() if takes_results else load_counts()
        if is_test and table.experiment and table.experiment.latent:
            from deseq_mc.steps.check.shared import saying_both_ways

            compute = saying_both_ways(compute)
        write_table(compute(table, options), output, file_format)

    return click.command(name, help=help)(
        options_of(definition)(table_input(output_options(handled(run, in_place))))
    )


normalize = step_command(
    "normalize",
    "normalize:normalize",
    NormalizeOptions,
    """Estimate size factors and write normalised counts.

    A sample's size factor says how deeply it was sequenced, and its counts are divided by that. The factors,
    the sample sheet and the design travel with the table, so later steps can recover the raw counts.

    \b
    Examples:
      deseq-mc normalize counts.tsv -s samples.tsv > normalized.tsv
      deseq-mc normalize counts.tsv --control-genes spike-ins.txt -o normalized.parquet
    """,
    in_place=True,
)

dispersion = step_command(
    "dispersion",
    "dispersion:estimate_dispersion",
    DispersionOptions,
    """Learn how much the genes vary between replicates, which is called their dispersion.

    The fit travels with the table, so you can fit once and ask several questions. The new columns
    dispGeneEst, dispFit and dispersion are DESeq2's estimates, and serve only the methods wald, lrt and
    classic. The default tests average over each gene's plausible dispersions instead.

    \b
    Examples:
      deseq-mc normalize counts.tsv -s samples.tsv | deseq-mc dispersion > fit.tsv
      deseq-mc dispersion counts.tsv -s samples.tsv --design '~ donor + treatment' -o fit.parquet
    """,
    in_place=True,
)

pairwise = step_command(
    "test-pairwise",
    "testing.pairwise:compare_pairs",
    PairwiseOptions,
    """Compare two conditions at a time, and give each gene's fold change and p-value.

    In the contrast B_vs_A, a positive log2FoldChange means higher in B. Pass the table through `adjust`
    before you choose hits. A measurement, such as age, gets a slope in place of pairs.

    \b
    Examples:
      deseq-mc test-pairwise counts.tsv -s samples.tsv --reference control | deseq-mc adjust > pairs.tsv
      deseq-mc test-pairwise fit.parquet --contrast 'IL-6' 'no drug' --shrink | deseq-mc adjust -o il6.tsv
    """,
    is_test=True,
)

multi = step_command(
    "test-multi",
    "testing.multi:compare_conditions",
    MultiOptions,
    """Test whether any of the conditions differ.

    Each gene gets one p-value for all the conditions together. With --reduced, it tests other terms of the
    design, such as an interaction. Pass the table through `adjust` before you choose hits.

    \b
    Examples:
      deseq-mc test-multi counts.tsv -s samples.tsv | deseq-mc adjust > multi.tsv
      deseq-mc test-multi counts.tsv -s samples.tsv --design '~ strain * time' --reduced '~ strain + time'
    """,
    is_test=True,
)

enrich = step_command(
    "enrich",
    "enrich.dispatch:enrich",
    EnrichOptions,
    """Test whether the genes of a set, such as a pathway, go up or down together.

    Each set is compared with all the other genes. Changes in opposite directions cancel, unless you
    add --either-way.

    \b
    Examples:
      deseq-mc enrich fit.parquet --sets go.gmt --contrast treated control | deseq-mc adjust \\
        | deseq-mc filter --per-group --sort
      deseq-mc enrich fit.parquet --sets eggnog.tsv --ontology go-basic.obo --namespace BP | deseq-mc adjust
      deseq-mc enrich multi.tsv --sets biomart.tsv --method ora | deseq-mc adjust > sets.tsv
    """,
    takes_results=True,
)

filter = step_command(
    "filter",
    "filter:filter_table",
    FilterOptions,
    """Keep the rows of a result table or a count table that meet every criterion.

    \b
    Examples:
      deseq-mc filter results.tsv --padj 0.05 --fold-change 4 --sort > hits.tsv
      deseq-mc filter counts.tsv -s samples.tsv --min-count 10 --min-samples 3 | deseq-mc test-multi
    """,
    in_place=True,
    takes_results=True,
)

transform = step_command(
    "transform",
    "transform:transform",
    TransformOptions,
    """Put counts on a log2-like scale, for PCA, clustering and heat maps.

    The output is a plain matrix. Tests need the raw counts, with any batch in the --design.

    \b
    Examples:
      deseq-mc transform counts.tsv > vst.tsv
      deseq-mc transform counts.tsv -s samples.tsv --remove-batch batch -o corrected.tsv
    """,
)


@click.command("adjust")
@sources_argument
@options_of(AdjustOptions)
@output_options
@handled_in_place
def adjust_command(sources: list[str], output: str, file_format: str | None, **_: Any) -> None:
    """Adjust p-values for multiple testing, and add the column padj.

    Among the rows with padj below 0.05, about 5% are expected to be false hits. Any table with a column of
    p-values will do, and several tables come out as one.

    \b
    Examples:
      deseq-mc test-pairwise fit.parquet | deseq-mc adjust > results.tsv
      deseq-mc test-pairwise fit.parquet --method exact | deseq-mc adjust multi.tsv - --scope staged
    """
    from deseq_mc.io.read import read_results
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.adjust.padj import adjust

    options = parsed(AdjustOptions)
    tables = [read_results(source, [options.column]) for source in sources]
    names = ["standard input" if source == "-" else source for source in sources]
    write_table(adjust(tables, options, names), output, file_format)


@click.command("info")
@table_input
@click.option("--json", "as_json", is_flag=True, help="Write JSON, for a script.")
@output_option
@handled
def info_command(as_json: bool, output: str, **_: Any) -> None:
    """Describe a count table or results: samples, size factors, design, contrasts and history.

    \b
    Examples:
      deseq-mc info fit.parquet
      deseq-mc info counts.tsv -s samples.tsv
      deseq-mc info results.tsv --json
    """
    from deseq_mc.cli.loading import load_table
    from deseq_mc.io.streams import atomic_output
    from deseq_mc.steps.info import as_text, describe

    description = describe(load_table())
    with atomic_output(output) as file:
        file.write((json.dumps(description, indent=2) + "\n" if as_json else as_text(description)).encode())
