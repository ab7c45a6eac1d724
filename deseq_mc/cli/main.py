"""The `deseq-mc` command: a table of subcommands that load on use."""

from importlib import import_module

import click

from deseq_mc import __version__

# Name: (its place in `commands`, summary). The summaries are here so that `--help` loads no command.
COMMANDS = {
    "run": ("analyses:run_command", "Do the whole analysis and write tables and a report."),
    "normalize": ("steps:normalize", "Estimate size factors and write normalised counts."),
    "dispersion": ("steps:dispersion", "Learn how much the genes vary between replicates."),
    "test-pairwise": ("steps:pairwise", "Compare two conditions at a time, with fold changes."),
    "test-multi": ("steps:multi", "Test whether any of the conditions differ."),
    "adjust": ("steps:adjust_command", "Adjust p-values for multiple testing."),
    "filter": ("steps:filter", "Keep some rows of a result table or a count table."),
    "enrich": ("steps:enrich", "Test gene sets, such as pathways and GO terms."),
    "check": ("analyses:check_command", "Say how far a list of hits can be trusted."),
    "power": ("analyses:power_command", "Estimate from a pilot how many replicates a study needs."),
    "import": ("inputs:import_command", "Join the files of samples into one count table."),
    "pseudobulk": ("inputs:pseudobulk_command", "Sum single cells into a count table of samples."),
    "annotate": ("inputs:annotate_command", "Add gene names from a GTF, a GFF3 or a table."),
    "transform": ("steps:transform", "Put counts on a log-like scale for PCA and heat maps."),
    "plot": ("outputs:plot_command", "Draw one figure."),
    "report": ("outputs:report_command", "Write one HTML page from fitted counts and results."),
    "export": ("outputs:export_command", "Write a GSEA ranking, a workbook or gene lists."),
    "simulate": ("inputs:simulate_command", "Simulate counts, a sample sheet and the truth."),
    "info": ("steps:info_command", "Describe a table: samples, size factors, design, history."),
}


class LazyGroup(click.Group):
    """The program's commands, each imported only when it is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """List the commands in the order of a usual analysis."""
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import and return a command, or None if there is none of this name."""
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name][0].partition(":")
        return getattr(import_module(f"deseq_mc.cli.commands.{module}"), name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the list of commands for --help, without importing any."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(
    "deseq-mc",
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="deseq-mc")
def main() -> None:
    """Find differentially expressed genes in RNA-seq counts.

    \b
    Examples:
      deseq-mc run counts.tsv -s samples.tsv -o results/
      deseq-mc normalize counts.tsv -s samples.tsv | deseq-mc dispersion | deseq-mc test-multi \\
        | deseq-mc adjust | deseq-mc filter --padj 0.05 --fold-change 4 > hits.tsv
    """
