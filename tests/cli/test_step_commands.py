"""`simulate`, `normalize`, `adjust`, `filter` and `transform`, as typed."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

PVALUES = "gene\tbaseMean\tpvalue\na\t10\t0.01\nb\t20\t0.5\n"


def frame(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), sep="\t", comment="#", index_col=0)


@pytest.fixture
def folder(cli, tmp_path):
    cli("simulate", "--genes", 200, "--replicates", "3,3,2", "-o", tmp_path / "new")
    return tmp_path / "new"


def test_a_simulated_folder_holds_what_the_pipe_carries(cli, folder, tmp_path):
    piped = cli("simulate", "--genes", 200, "--replicates", "3,3,2", "--truth", tmp_path / "truth.tsv")
    from_files = cli("normalize", folder / "counts.tsv", "-s", folder / "samples.tsv")
    assert frame(cli("normalize", input=piped.stdout)).equals(frame(from_files))
    assert (tmp_path / "truth.tsv").read_text() == (folder / "truth.tsv").read_text()
    assert (folder / "counts.tsv").read_text().startswith("gene\tA1\t")


def test_control_genes_travel_to_a_step_with_fewer_samples(cli, folder):
    (folder / "controls.txt").write_text("gene002\n")
    (folder / "few.tsv").write_text("sample\tcondition\nA1\tA\nA2\tA\nB1\tB\n")
    normalized = cli("normalize", folder / "counts.tsv", "--control-genes", folder / "controls.txt")
    logged = frame(cli("transform", "--method", "log2", "-s", folder / "few.tsv", input=normalized.stdout))
    raw = pd.read_csv(folder / "counts.tsv", sep="\t", index_col=0).loc["gene002", ["A1", "A2", "B1"]]
    assert_allclose(logged.loc["gene002"], np.log2(raw.prod() ** (1 / 3) + 1))


def test_a_count_filter_sees_only_the_sheets_samples(cli, folder):
    (folder / "few.tsv").write_text("sample\tcondition\nA1\tA\nB1\tB\n")
    kept = frame(cli("filter", folder / "counts.tsv", "-s", folder / "few.tsv", "--min-count", 900))
    raw = pd.read_csv(folder / "counts.tsv", sep="\t", index_col=0)[["A1", "B1"]]
    assert kept.equals(raw[raw.max(axis=1) >= 900])


def test_staged_results_name_the_pairs_that_differ(cli, tmp_path):
    counts = cli("simulate", "--fold-change", 8, "--truth", tmp_path / "truth.tsv").stdout
    for test in ("multi", "pairwise"):
        cli(f"test-{test}", "-o", tmp_path / f"{test}.tsv", input=counts)
    staged = cli("adjust", tmp_path / "multi.tsv", tmp_path / "pairwise.tsv", "--scope", "staged")
    hits = frame(cli("filter", "--padj", 0.05, "--fold-change", 4, input=staged.stdout))
    found = hits.contrast.value_counts()
    assert min(found["condition"], found["C_vs_A"], found["C_vs_B"]) > 75
    assert found.get("B_vs_A", 0) < 5


def test_no_hits_is_a_header_and_a_success(cli):
    result = cli("filter", "--padj", 1e-9, input=cli("adjust", input=PVALUES).stdout)
    assert (result.exit_code, result.stdout) == (0, "gene\tbaseMean\tpvalue\tpadj\n")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["filter"], 1), (["filter", "--min-count", 1], 2), (["adjust", "--column", "p"], 1)],
)
def test_a_refusal_writes_nothing(cli, arguments, code):
    result = cli(*arguments, input=PVALUES)
    assert (result.exit_code, result.stdout) == (code, "")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["adjust"], PVALUES),
        (["filter", "--sort", "--per-gene"], PVALUES.replace("pvalue", "padj")),
        (["normalize", "--conditions", "a,b"], "gene\tx\ty\na\t1\t2\nb\t30\t50\n"),
    ],
)
def test_the_light_commands_load_neither_pandas_nor_scipy(arguments, text):
    command = [sys.executable, "-X", "importtime", "-m", "deseq_mc", *arguments]
    imports = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stderr
    assert not {"pandas", "scipy"} & set(imports.split())


@pytest.mark.parametrize(("output", "truth"), [("a.tsv", "./a.tsv"), ("out/", "out/counts.tsv")])
def test_the_truth_never_takes_the_place_of_the_counts(cli, tmp_path, monkeypatch, output, truth):
    monkeypatch.chdir(tmp_path)
    result = cli("simulate", "--genes", 20, "-o", output, "--truth", truth)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
