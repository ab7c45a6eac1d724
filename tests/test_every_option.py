"""No option is accepted and ignored: each one changes what a command writes, or is refused.

The options are read from the commands. A new one that takes a name or a file needs a line in VALUES.
"""

import random
import re
import shutil
from pathlib import Path

import click
import pandas as pd
import pytest

from deseq_mc.cli.main import main
from tests.studies import DRAWS, piped, write_study

STUDY = "counts.tsv -s samples.tsv"
CROSSED = f"{STUDY} --design '~ geno * condition'"
# Each option is added to each of these that does not have it yet.
COMMANDS = [
    f"normalize {STUDY}",
    f"normalize {STUDY} --size-factors depth",
    f"normalize {STUDY} --lengths other-lengths.tsv | normalize",
    f"dispersion {STUDY}",
    f"dispersion {STUDY} --value 0.02",
    f"test-pairwise {CROSSED}",
    f"test-pairwise {STUDY} --method wald",
    f"test-pairwise {CROSSED} --by tissue",
    f"test-pairwise {STUDY} --design '~ age + condition'",
    "test-pairwise fit.tsv",
    f"test-multi {CROSSED}",
    f"test-multi {STUDY} --method lrt",
    "adjust tested.tsv",
    "filter pairs.tsv",
    f"filter {STUDY} --genes others.txt",
    "enrich fit.tsv --sets sets.tsv",
    "enrich pairs.tsv --sets sets.tsv --method ora",
    f"check {STUDY} --where tissue=liver --contrast B A --shuffles 3",
    f"power {STUDY} --where tissue=liver --replicates 3",
    f"run {CROSSED} -o out",
    f"run {STUDY} --where tissue=liver --sets sets.tsv -o out",
    f"run {STUDY} --preset deseq2 --by tissue -o out",
    f"transform {STUDY}",
    f"transform {STUDY} --method log2",
    "annotate pairs.tsv --gtf genes.gtf",
    "export pairs.tsv --as genes -o out/",
    "export pairs.tsv --as rnk -o out/",
    "plot volcano pairs.tsv --contrast B_vs_A -o out.svg",
    f"plot pca {STUDY} -o out.svg",
    "report fit.tsv pairs.tsv -o out.html",
    "simulate --genes 50 -o out/",
    "simulate --genes 50 --visits 2 -o out/",
]
VALUES = {
    "--design": "'~ donor + condition'",
    "--numeric": "depth",
    "--categorical": "age",
    "--where": "geno=mut",
    "--factor": "geno",
    "--collapse": "library",
    "--conditions": "2",
    "--lengths": "lengths.tsv",
    "--object": "counts",
    "--layer": "counts",
    "--long": "gene sample count",
    "--genes": "rising.txt",
    "--exclude-genes": "controls.txt",
    "--hits": "controls.txt",
    "--min-count": "30",
    "--min-cpm": "500",
    "--min-samples": "1000",
    "--control-genes": "controls.txt",
    "--size-factors": "depth",
    "--normalization-factors": "factors.tsv",
    "--bias": "abundance",
    "--value": "0.1",
    "--by": "tissue",
    "--compare": "'(B + C)/2 - A'",
    "--within": "geno=mut",
    "--interaction": "geno mut wt",
    "--reference": "B",
    "--contrast": "A B",
    "--coef": "condition_B_vs_A",
    "--reduced": "'~ geno'",
    "--level": "A --level C",
    "--lfc-threshold": "0.3",
    "--draws": "50",
    "--seed": "7",
    "--shuffles": "5",
    "--check": "--shuffles 1",
    "--sets": "sets.tsv",
    "--set-column": "family",
    "--ontology": "go.obo",
    "--namespace": "BP",
    "--min-size": "20",
    "--max-size": "30",
    "--gtf": "genes.gtf",
    "--table": "about.tsv",
    "--column": "baseMean",
    "--id-column": "numerator",
    "--remove-batch": "tissue",
    "--summary": "out.json",
    "--truth": "out.tsv",
    "--title": "Title",
    "--alpha": "0.00001",
    "--padj": "0.00001",
    "--fold-change": "1.8",
    "--lfc": "0.9",
    "--min-mean": "500",
    "--top": "5",
    "--size": "3 3",
    "--dpi": "50",
    "--gene": "g100",
    "--color-by": "tissue",
    "--shape-by": "tissue",
    "--components": "2 3",
    "--sample": "s1",
    "--replicates": "5",
    "--depth": "2",
}
# They say how to run or where to write, or allow a fault that this study does not have.
NOT_ABOUT_THE_RESULT = {
    *("--output", "--samples", "--quiet", "--strict", "--threads", "--debug", "--format"),
    *("--sum-duplicates", "--assume-counts", "--decimal", "--ignore", "--replace"),
}

# An option, and the commands in which it is heeded but has nothing to do with this study.
IDLE = {
    "--categorical": r"^(?!.*~ age)",  # Outside the design it tells only the audit how to read the column.
    "--collapse": "tissue=liver",  # Each library has one sample there.
    "--gtf": "^enrich",  # The sets already use the table's ids.
    "--seed": "^check",  # No shuffle finds a hit.
    "--design": "^transform",  # It is checked, and serves --no-blind and --remove-batch.
    "--factor": "^transform",
    "--dpi": "out.svg",  # So few points are drawn as vectors.
    "--unshrunk": "^plot",  # The results have no shrunken changes.
}


def uses_of(option):
    """The ways to give an option. All but one choice may be what the command does anyway."""
    flag = option.opts[0]
    if flag in VALUES:
        return [f"{flag} {VALUES[flag]}"]
    if option.is_flag:
        return [*option.opts, *option.secondary_opts]
    if isinstance(option.type, click.Choice):
        return [f"{flag} {choice}" for choice in option.type.choices]
    return [f"{flag} {({click.INT: 2, click.FLOAT: 0.7})[option.type]}"]


def all_cases():
    for line in COMMANDS:
        last = line.split(" | ")[-1].split()
        for option in main.get_command(click.Context(main), last[0]).params:
            is_tried = isinstance(option, click.Option) and not {*option.opts} & {
                *last,
                *NOT_ABOUT_THE_RESULT,
            }
            if is_tried and not re.search(IDLE.get(option.opts[0], "^$"), line):
                yield pytest.param(line, option, id=f"{line} + {option.opts[0]}")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_study(path := tmp_path_factory.mktemp("study"))
    return path


def outcome(cli, line):
    """All that the command wrote, without the lines that merely repeat its options. None if it refused."""
    for path in Path().glob("out*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    result = piped(cli, line)
    if result.exit_code:
        return None
    files = (path for path in [*Path().glob("out.*"), *Path("out").rglob("*.*")] if path.is_file())
    written = {str(path): path.read_bytes() for path in files if path.name not in ("run.json", "fit.parquet")}
    written |= {
        str(path): str(pd.read_parquet(path).sum(numeric_only=True)).encode()
        for path in Path().glob("out/fit.parquet")
    }
    written["output"] = result.stdout_bytes
    return {name: re.sub(rb"# deseq-mc (history|checksum): .*", b"", text) for name, text in written.items()}


def sketch_of_page(overview, title, *rest):
    return repr([title, *(each.tally() for each in overview.contrasts)]).encode()


def test_every_option_has_a_value_to_try():
    assert all(uses_of(case.values[1]) for case in all_cases())


CASES = list(all_cases())
PLAIN_OUTCOMES = {}


@pytest.mark.parametrize(("line", "option"), random.Random(0).sample(CASES, min(DRAWS or 16, len(CASES))))
def test_an_option_changes_the_output_or_is_refused(cli, folder, monkeypatch, line, option):
    monkeypatch.chdir(folder)
    if line.startswith("run"):  # Drawing the page would take most of the time.
        monkeypatch.setattr("deseq_mc.report.page.page", sketch_of_page)
    if not Path("pairs.tsv").exists():
        piped(cli, f"dispersion {CROSSED} -o fit.tsv | test-pairwise fit.tsv -o tested.tsv")
        piped(cli, "adjust tested.tsv -o pairs.tsv")
    if line not in PLAIN_OUTCOMES:
        PLAIN_OUTCOMES[line] = outcome(cli, line)
    plain = PLAIN_OUTCOMES[line]
    assert plain is not None, piped(cli, line).stderr
    assert any(outcome(cli, f"{line} {use}") != plain for use in uses_of(option))
