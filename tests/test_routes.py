"""Every route to a contrast gives the same rows, or is refused: in one step, a pipe, `run` or Python."""

import io
import random
import shlex

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from deseq_mc import api
from deseq_mc.cli.commands.steps import pairwise
from deseq_mc.errors import DeseqMcError
from deseq_mc.io.read import read_results
from tests.studies import DRAWS, RISING, piped, write_study

PLAIN = ["", "--contrast C A", "--reference B", "--each-vs-rest", "--compare 'x = (B + C)/2 - A'"]
CROSSED = [
    *PLAIN,
    "--within geno",
    "--within geno=mut",
    "--interaction geno mut wt",
    "--coef genomut.conditionC",
]
QUESTIONS = {
    "~ condition": [*PLAIN, "--coef condition_C_vs_A"],
    "~ tissue + condition": PLAIN,
    "~ donor + condition": PLAIN,
    "~ geno * condition": CROSSED,
    "~ tissue + geno * condition": CROSSED,
    "~ age * condition": [*PLAIN, "--within age=65"],
    "~ geno * condition + (1|donor)": CROSSED,
}
GAPS = [None, None, *(f"tissue == 'brain' and {gap}" for gap in ("condition == 'B'", "geno == 'wt'"))]
SUBSETS = ["", "", "--where tissue=brain", "--where geno=mut", "--where donor!=d0", "--where condition!=B"]
NORMALIZING = [
    "",
    "",
    "--control-genes controls.txt",
    "--size-factors depth",
    "--normalization-factors factors.tsv",
    "--bias abundance",
]
TESTING = ["", "", "--latent", "--shrink", "--lfc-threshold 0.3", "--method wald", "--method exact"]
LISTS = ["--genes rising.txt", "--exclude-genes others.txt"]
FILTERS = [*LISTS, "--exclude-genes controls.txt", "--min-count 30 --min-samples 6", "--min-cpm 500"]
COMPARED = [
    "gene",
    "contrast",
    "baseMean",
    "log2FoldChange",
    "lfcSE",
    "stat",
    "pvalue",
    "log2FoldChangeShrunk",
]


class Case:
    """A drawn study and question, with the ways to its rows. A refused route gives None."""

    def __init__(self, cli, folder, seed):
        self.cli, self.folder, draw = cli, folder, random.Random(seed).choice
        write_study(folder, seed, is_shuffled=True, leave_out=draw(GAPS))
        design, self.subset, self.normalizing = draw(list(QUESTIONS)), draw(SUBSETS), draw(NORMALIZING)
        testing, self.filter = draw(TESTING), draw(FILTERS)
        latent, testing = ("--latent", "") if testing == "--latent" else ("", testing)
        self.question = f"{draw(QUESTIONS[design])} {testing}"
        self.study = f"counts.tsv -s samples.tsv --design '{design}' --ignore library {latent}"
        # The published tests take raw counts by `ratio`, and so must the pipe that they are compared with.
        self.method = "ratio" if "wald" in testing and "factors" not in self.normalizing else None

    def normalize(self, subset=None):
        method = f"--method {self.method}" if self.method else ""
        return (
            f"normalize {self.study} {self.subset if subset is None else subset} {self.normalizing} {method}"
        )

    def rows(self, line, file=None):
        result = piped(self.cli, line)
        if result.exit_code:
            return None
        return pd.read_table(self.folder / file if file else io.BytesIO(result.stdout_bytes))

    def of_run(self, options=""):
        question = self.question.replace("--method", "--pairwise-method")
        method = f"--normalize-method {self.method}" if self.method else ""
        line = f"run {self.study} {self.subset} {self.normalizing} {method} {question} {options} -o out"
        return self.rows(line, "out/pairwise.tsv")

    def of_python(self):
        """The last step in Python, from a frame that has been through a file."""
        if piped(self.cli, f"{self.normalize()} -o normalized.parquet").exit_code:
            return None
        given = pairwise.make_context("", ["normalized.parquet", *shlex.split(self.question)]).params
        options = {name: value for name, value in given.items() if value and name not in ("source", "output")}
        try:
            return api.test_pairwise(api.dispersion(api.read("normalized.parquet")), **options)
        except DeseqMcError:
            return None


def assert_same(rows, expected, route, columns=COMPARED):
    shared = [name for name in columns if name in expected]
    rows, expected = (
        each[shared].sort_values(["contrast", "gene"]).reset_index(drop=True) for each in (rows, expected)
    )
    assert_frame_equal(rows, expected, rtol=1e-5, atol=1e-8, check_dtype=False, obj=route)


@pytest.fixture
def case(cli, tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("deseq_mc.report.page.page", lambda *arguments: b"page")
    return Case(cli, tmp_path, seed)


@pytest.mark.parametrize("seed", range(DRAWS or 2))
def test_every_route_gives_the_same_rows_or_is_refused(case):
    test, normalize = f"test-pairwise {case.question}", case.normalize()
    expected = case.rows(f"{normalize} | {test}")
    routes = {
        "TSV": case.rows(f"{normalize} | dispersion | {test}"),
        "Parquet": case.rows(f"{normalize} --format parquet | dispersion --format parquet | {test}"),
        "Python": case.of_python(),
        "--where last": case.rows(f"{case.normalize('')} | {test} {case.subset}"),
    }
    if not case.normalizing:
        routes["one step"] = case.rows(f"test-pairwise {case.study} {case.subset} {case.question}")
    if expected is None:
        assert [route for route, rows in routes.items() if rows is not None] == []
        return
    for route, rows in routes.items():
        assert rows is not None, route
        assert_same(rows, expected, route)

    listed = expected[expected.gene.isin(RISING)]
    for chosen in LISTS:
        steps = [normalize, "dispersion", test]
        for place in (1, 2, 3):
            rows = case.rows(" | ".join([*steps[:place], f"filter {chosen}", *steps[place:]]))
            assert rows is not None or place == 1 or (place == 2 and "--shrink" in test)
            if rows is not None:
                assert_same(rows, listed, f"filter {chosen} after {place} steps")

    if (whole := case.of_run()) is not None:
        # Of two factors, `run` asks more than the test does by default.
        asked = set(whole.contrast) & set(expected.contrast)
        assert asked or "*" in case.study
        assert_same(whole[whole.contrast.isin(asked)], expected[expected.contrast.isin(asked)], "run")
        some = case.of_run(case.filter)
        assert 0 < len(some) < len(whole)
        assert_same(some, whole[whole.gene.isin(some.gene)], f"run {case.filter}")


@pytest.mark.parametrize("seed", range(1000, 1000 + (DRAWS or 2)))
def test_each_level_of_by_has_the_rows_of_where_and_a_name_has_one_meaning(case):
    case.subset = "" if "tissue" in case.subset else case.subset
    fit, test = f"{case.normalize()} | dispersion", f"test-pairwise {case.question}"
    stacked = case.rows(f"{fit} | {test} --by tissue -o by.parquet | filter by.parquet --min-mean 0")
    if stacked is None:
        return
    for tissue, rows in stacked.groupby("tissue"):
        expected = case.rows(f"{case.normalize(f'{case.subset} --where tissue={tissue}')} | {test}")
        assert_same(rows, expected, tissue)
    meanings = {}
    for record in read_results("by.parquet").records.values():
        asked = record.hypothesis
        meaning = asked.sides, asked.where, asked.level_weights, asked.between
        assert meanings.setdefault(asked.name, meaning) == meaning
    if (listed := case.rows(f"{fit} | filter --genes rising.txt | {test} --by tissue")) is not None:
        assert_same(listed, stacked[stacked.gene.isin(RISING)], "a list before --by")


JOINT = {
    "~ condition": ["", "--level A --level C", "--compare 'B - A' --compare 'C - A'"],
    "~ donor + condition": ["", "--level A --level C", "--reduced '~ donor'"],
    "~ geno * condition": [
        "--within geno=mut",
        "--interaction geno mut wt",
        "--reduced '~ geno + condition'",
    ],
    "~ age * condition + (1|donor)": ["--within age=65", "--reduced '~ age + condition'"],
}


@pytest.mark.parametrize("seed", range(2000, 2000 + (DRAWS or 2)))
def test_the_joint_test_of_run_is_that_of_the_pipe(case, seed):
    draw = random.Random(seed).choice
    design, latent = draw(list(JOINT)), draw(["", "--latent"])
    study = f"counts.tsv -s samples.tsv --design '{design}' --ignore library {case.subset} {latent}"
    # Of two conditions `run` gives the moderated test, where `test-multi` would choose the exact one.
    question, method = (
        f"{draw(JOINT[design])} {draw(['', '--by tissue'])}",
        draw(["moderated", "moderated", "exact"]),
    )
    test = f"test-multi {question} --method {method}"
    expected = case.rows(
        f"normalize {study} {case.normalizing} | {test} | filter --genes rising.txt | adjust"
    )
    line = f"run {study} {case.normalizing} {question} --multi-method {method} --genes rising.txt -o out"
    if (rows := case.rows(line, "out/multi.tsv")) is not None:
        assert_same(rows, expected, line, [*COMPARED, "maxLog2FoldChange", "padj"])
