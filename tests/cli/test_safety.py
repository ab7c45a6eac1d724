"""No command loses a result, destroys an input or passes a part for the whole."""

import json
import os
import shutil
import subprocess

import pandas as pd
import pytest

from deseq_mc import api
from deseq_mc.errors import UsageError


@pytest.fixture
def folder(testdata, tmp_path, monkeypatch):
    lines = (testdata / "counts.tsv").read_text().splitlines(keepends=True)
    (tmp_path / "counts.tsv").write_text("".join(lines[:301]))
    (tmp_path / "genes.tsv").write_text(f"gene\tname\n{lines[1].split()[0]}\tIDS\n")
    shutil.copy(testdata / "samples.tsv", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def pairs(cli, folder):
    cli("test-pairwise", "counts.tsv", "-s", "samples.tsv", "-o", "pairs.tsv")
    assert cli("adjust", "pairs.tsv", "-o", "pairs.tsv").exit_code == 0
    return "pairs.tsv"


def test_a_run_finishes_when_nobody_reads_its_messages(command, folder):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [command, "run", "counts.tsv", "-s", "samples.tsv", "--contrast", "B", "A", "-o", "out"]
    assert subprocess.run(arguments, stdout=writer, stderr=writer).returncode == 0
    os.close(writer)
    assert json.loads((folder / "out/run.json").read_text())["status"] == "ok"


@pytest.mark.parametrize(
    ("rest", "status", "words"),
    [(">&-", 1, "Standard output is closed"), ("-o n.tsv >&- 2>&-", 0, ""), ("> /dev/full", 1, "No space")],
)
def test_closed_and_full_streams(command, folder, rest, status, words):
    done = subprocess.run(
        f"{command} normalize counts.tsv {rest}", shell=True, capture_output=True, text=True
    )
    assert done.returncode == status and words in done.stderr and "Exception" not in done.stderr
    assert (folder / "n.tsv").exists() == (status == 0)


def test_a_workbook_on_a_full_disk_leaves_nothing(command, folder, pairs):
    before = set(folder.iterdir())
    script = (
        f"ulimit -f 8; TMPDIR={folder} PYTHONDONTWRITEBYTECODE=1 {command} export {pairs} --as xlsx -o r.xlsx"
    )
    done = subprocess.run(script, shell=True, capture_output=True, text=True)
    assert done.returncode == 1 and "File too large" in done.stderr and "bug" not in done.stderr
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize("target", ["counts.tsv", "samples.tsv", "link.tsv"])
@pytest.mark.parametrize(
    "step",
    ["normalize", "dispersion", "test-multi", "test-pairwise", "transform", "info", "filter --min-count 1"],
)
def test_no_step_replaces_its_raw_input(cli, folder, step, target):
    (folder / "link.tsv").symlink_to("counts.tsv")
    before = (folder / target).read_bytes()
    assert "is an input" in cli(*step.split(), "counts.tsv", "-s", "samples.tsv", "-o", target).stderr
    assert (folder / target).read_bytes() == before


@pytest.mark.parametrize("target", ["counts.tsv", "genes.tsv"])
def test_annotate_and_import_keep_their_inputs(cli, folder, target):
    assert "is an input" in cli("annotate", "counts.tsv", "--table", "genes.tsv", "-o", target).stderr
    assert "is an input" in cli("import", "counts.tsv", "--tx2gene", "genes.tsv", "-o", target).stderr


def test_a_second_export_names_the_stale_lists(cli, pairs):
    assert "warning" not in cli("export", pairs, "--as", "rnk", "-o", "lists/").stderr
    assert (
        "'C_vs_A.rnk'" in cli("export", pairs, "--as", "rnk", "--contrast", "B_vs_A", "-o", "lists/").stderr
    )


@pytest.mark.parametrize("criterion", ["--direction up", "--direction down", "--padj 0.05", "--top 20"])
def test_a_filtered_tsv_is_not_taken_for_a_whole_one(cli, pairs, criterion):
    cli("filter", pairs, *criterion.split(), "-o", "part.tsv")
    assert "lost rows" in cli("export", "part.tsv", "--as", "rnk", "-o", "lists/").stderr
    assert cli("adjust", "part.tsv", "--replace").exit_code == 1


@pytest.mark.parametrize("method", ["bh", "holm"])
def test_a_whole_panel_of_changed_genes_is_accepted(cli, method):
    rows = "".join(f"g{i}\t100\t{2 + i}\t0.3\t1e-{5 + i}\n" for i in range(12))
    panel = cli("adjust", "--method", method, input="gene\tbaseMean\tlog2FoldChange\tlfcSE\tpvalue\n" + rows)
    exported = cli("export", "--as", "rnk", "--strict", input=panel.stdout)
    assert len(exported.stdout.splitlines()) == 12


def test_a_list_may_start_with_the_gene_ids(cli, folder):
    (folder / "list.txt").write_text("IDS\nTP53\n")
    kept = cli("filter", "--genes", "list.txt", input="gene\tpvalue\nIDS\t0.5\nTP53\t0.1\nACTB\t0.2\n")
    assert kept.stdout.splitlines()[1:] == ["IDS\t0.5", "TP53\t0.1"]


def test_an_intercept_is_never_added_in_silence(demo):
    counts, sheet = demo
    with pytest.raises(UsageError, match="Keep the intercept: '~ dose'"):
        api.test_pairwise(counts, sheet.assign(dose=range(9)), design="~ 0 + dose", numeric="dose")
    assert len(api.coefficients(counts, sheet, design="~ 0 + condition")) == 2


def test_the_api_writes_what_it_transformed(demo, tmp_path):
    api.write(values := api.transform(*demo), tmp_path / "vst.tsv")
    pd.testing.assert_frame_equal(pd.read_table(tmp_path / "vst.tsv", index_col=0), values)


@pytest.mark.parametrize("name", ["x.tsv.xz", "x.csv.bz2", "x.pq"])
def test_simulate_writes_a_file_for_any_table_name(cli, tmp_path, name):
    cli("simulate", "--genes", 20, "-o", tmp_path / name)
    assert len(api.read(tmp_path / name)) == 20


def test_help_needs_no_unicode(command):
    done = subprocess.run(
        [command, "simulate", "--help"], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert done.returncode == 0 and b"--bcv-trend" in done.stdout


def test_thousands_of_pairs_are_refused_and_the_remedy_works():
    counts, sheet, _ = api.simulate(genes=20, conditions=128, replicates=2)
    with pytest.raises(UsageError, match="--reference 'C1'"):
        api.test_pairwise(counts, sheet)
    assert api.test_pairwise(counts, sheet, reference="C1")["contrast"].nunique() == 127


def test_long_work_shows_progress_in_a_log(cli, folder, monkeypatch):
    monkeypatch.setattr("deseq_mc.cli.terminal.SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr("deseq_mc.stats.numerics.blocks.BLOCK_CELLS", 2000)
    step = ["dispersion", "counts.tsv", "-s", "samples.tsv"]
    assert "50% of this pass" in cli(*step).stderr and cli(*step, "-q").stderr == ""


@pytest.mark.parametrize("real", ["counts.tsv", "samples.tsv"])
def test_simulate_replaces_only_its_own_files(cli, tmp_path, real):
    for seed in (1, 2):
        assert cli("simulate", "--genes", 20, "--seed", seed, "-o", tmp_path).exit_code == 0
    (tmp_path / real).write_text("measured\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    refused = cli("simulate", "--genes", 20, "-o", tmp_path)
    assert refused.exit_code == 1 and real in refused.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
