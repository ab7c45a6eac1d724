"""Run the verification modules. Exits 1 if a check fails or could not run."""

import logging
import sys
from importlib import import_module
from pathlib import Path

import click

from verification.harness import Context, MissingPrerequisiteError

MODULES = (
    "exact_accuracy",
    "deseq2_agreement",
    "peer_agreement",
    "import_agreement",
    "transform_agreement",
    "sample_checks",
    "designs",
    "audit",
    "size_factors",
    "bias",
    "multiplicity",
    "error_rates",
    "real_changes",
    "intervals_and_tail",
    "repeated_measures",
    "gene_sets",
    "gene_ontology",
    "either_way",
    "latent",
    "trust",
    "power",
)


@click.command()
@click.argument("modules", nargs=-1, type=click.Choice(MODULES))
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Folder of the real data.")
@click.option("--work", type=click.Path(path_type=Path), default="build/verify", help="Scratch folder.")
def verify(modules, data, work):
    work.mkdir(parents=True, exist_ok=True)
    verdicts, incomplete = [], []
    for name in modules or MODULES:
        click.echo(f"== {name}")
        logging.disable(logging.WARNING)
        try:
            for check in import_module(f"verification.{name}").checks(Context(data, work)):
                click.echo(check)
                verdicts.append(check.verdict)
        except MissingPrerequisiteError as missing:
            click.echo(f"NOT RUN  {missing}")
            incomplete.append(name)
    passed, missed, failed = map(verdicts.count, ("PASS", "MISS", "FAIL"))
    click.echo(f"{passed} passed, {missed} known misses, {failed} failed")
    if incomplete:
        click.echo(f"Incomplete: {', '.join(incomplete)}")
    sys.exit(1 if failed or incomplete else 0)


verify()
