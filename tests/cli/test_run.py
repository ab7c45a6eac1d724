import hashlib
import io
import json
import re
import shutil

import pandas as pd
import pytest
from filelock import FileLock


@pytest.fixture
def inputs(testdata, tmp_path):
    lines = (testdata / "counts.tsv").read_text().splitlines(keepends=True)
    (tmp_path / "counts.tsv").write_text("".join(lines[:301]))
    return tmp_path / "counts.tsv", "-s", shutil.copy(testdata / "samples.tsv", tmp_path)


@pytest.fixture
def no_figures(monkeypatch):
    """The page has its own tests, and takes most of a small run."""
    monkeypatch.setattr("deseq_mc.report.page.page", lambda *arguments: b"page")


def pipe(cli, *commands):
    output = None
    for command in commands:
        result = cli(*command, input=output)
        assert result.exit_code == 0, result.stderr
        output = result.stdout_bytes
    return output


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def record(folder):
    return json.loads((folder / "run.json").read_text())


def test_a_run_gives_the_same_bytes_each_time_and_report_takes_its_tables(cli, inputs, tmp_path):
    for threads in (1, 2):
        result = cli(
            "run", *inputs, "--contrast", "B", "A", "-q", "--threads", threads, "-o", tmp_path / str(threads)
        )
        assert (result.exit_code, result.output) == (0, "")
    assert contents(tmp_path / "1") == contents(tmp_path / "2")
    assert set(contents(tmp_path / "1")) == {
        "multi.tsv",
        "pairwise.tsv",
        "normalized.tsv",
        "fit.parquet",
        "report.html",
        "run.json",
    }
    up = record(tmp_path / "1")["hits"]["pairwise"]["B_vs_A"]["up"]
    page = cli("report", *(tmp_path / "1").glob("*.tsv")).stdout
    assert f"{up} genes are higher in B than in A." in re.sub("<[^<>]*>", "", page)


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ("", ["", "", "", "", ""]),
        (
            "--normalize-method tmm --fit local --multi-method lrt --reference B --shrink "
            "--adjust-method by --alpha 0.1",
            [
                "--method tmm",
                "--fit local",
                "--method lrt",
                "--reference B --shrink",
                "--method by --alpha 0.1",
            ],
        ),
        (
            "--dispersion-method deseq --multi-method classic --pairwise-method exact "
            "--ordering deviance --seed 4 --scope pooled",
            [
                "",
                "--method deseq",
                "--method classic --ordering deviance --seed 4",
                "--method exact --seed 4",
                "--scope pooled",
            ],
        ),
    ],
)
def test_the_tables_are_those_of_the_pipe(cli, inputs, tmp_path, options, steps):
    assert cli("run", *inputs, *options.split(), "-o", tmp_path / "out").exit_code == 0
    names = ("normalize", "dispersion", "test-multi", "test-pairwise", "adjust")
    normalize, dispersion, multi, pairwise, adjust = (
        [n, *s.split()] for n, s in zip(names, steps, strict=True)
    )
    normalize += inputs
    written = contents(tmp_path / "out")
    assert written["normalized.tsv"] == pipe(cli, normalize)
    assert written["multi.tsv"] == pipe(cli, normalize, dispersion, multi, adjust)
    assert written["pairwise.tsv"] == pipe(cli, normalize, dispersion, pairwise, adjust)


@pytest.mark.usefixtures("no_figures")
def test_staged_tables_are_those_of_adjust(cli, inputs, tmp_path):
    cli("run", *inputs, "--scope", "staged", "-o", tmp_path / "out")
    for test in ("multi", "pairwise"):
        cli(f"test-{test}", *inputs, "-o", tmp_path / test)
    stacked = pipe(cli, ["adjust", tmp_path / "multi", tmp_path / "pairwise", "--scope", "staged"])
    ours = pd.concat(
        [pd.read_table(tmp_path / "out" / f"{test}.tsv") for test in ("multi", "pairwise")], ignore_index=True
    )
    pd.testing.assert_frame_equal(
        ours, pd.read_table(io.BytesIO(stacked)), check_like=True, check_dtype=False
    )


@pytest.mark.usefixtures("no_figures")
def test_the_record_counts_hits_as_filter_does(cli, inputs, tmp_path):
    limits = ["--padj", 0.01, "--fold-change", 3, "--min-mean", 50]
    cli("run", *inputs, *limits, "-o", tmp_path / "out")
    written = record(tmp_path / "out")
    assert (written["status"], written["warnings"], written["options"]["fold_change"]) == ("ok", [], 3)
    assert written["inputs"]["counts"]["sha256"] == hashlib.sha256(inputs[0].read_bytes()).hexdigest()
    for test, extra, key in (("multi", [], "hits"), ("pairwise", ["--direction", "down"], "down")):
        hits = pd.read_table(
            io.BytesIO(pipe(cli, ["filter", tmp_path / "out" / f"{test}.tsv", *limits, *extra]))
        )
        assert {name: tally[key] for name, tally in written["hits"][test].items()} == dict(
            hits.contrast.value_counts()
        )
    cli("run", *inputs[1:], "-o", tmp_path / "piped", input=inputs[0].read_bytes())
    assert record(tmp_path / "piped")["data_sha256"] == written["data_sha256"]


@pytest.mark.usefixtures("no_figures")
def test_bad_input_changes_nothing(cli, inputs, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    swapped = [inputs[0], "--conditions", "A,A,B,A,B,B,C,C,C"]
    cli("run", *swapped, "-o", folder)
    assert "may be swapped" in record(folder)["warnings"][0]
    assert record(folder)["suspect_samples"] == [{"kind": "swapped", "samples": ["A3", "B1"]}]
    before = contents(folder)
    assert before["notes.txt"] == b"mine"
    for target in (folder, tmp_path / "new" / "out"):
        assert cli("run", *inputs, "--reference", "Z", "-o", target).exit_code == 1
        assert cli("run", *swapped, "--strict", "-o", target).exit_code == 1
        assert "--multi-method classic" in cli("run", *inputs, "--ordering", "deviance", "-o", target).stderr
    assert "is an input" in cli("run", folder / "normalized.tsv", "-o", folder).stderr
    assert cli("run", *inputs, "-o", folder / "notes.txt").exit_code == 2
    assert contents(folder) == before and not (tmp_path / "new").exists()


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("failure", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_half_finished_rerun_is_no_success(cli, inputs, tmp_path, monkeypatch, failure):
    folder, while_drawing = tmp_path / "out", {}
    cli("run", *inputs, "-o", folder)

    def fail(*arguments):
        while_drawing.update(record(folder))
        raise failure

    monkeypatch.setattr("deseq_mc.report.page.page", fail)
    assert cli("run", *inputs, "--shrink", "-o", folder).exit_code != 0
    assert b"Shrunk" in contents(folder)["pairwise.tsv"]
    assert while_drawing["status"] == "incomplete"
    assert record(folder)["status"] == "failed" and not (folder / "report.html").exists()


@pytest.mark.usefixtures("no_figures")
def test_the_run_after_a_failed_one_leaves_nothing_stale(cli, inputs, tmp_path, monkeypatch):
    folder, genes = tmp_path / "out", pd.read_table(inputs[0]).iloc[:40, 0]
    (tmp_path / "sets.gmt").write_text("\t".join(["set", "", *genes]) + "\n")
    pd.read_table(inputs[2]).assign(site="x").to_csv(inputs[2], sep="\t", index=False)
    larger = ("run", *inputs, "--sets", tmp_path / "sets.gmt", "--by", "site", "-o", folder)
    assert cli(*larger).exit_code == 0
    with monkeypatch.context() as broken:
        broken.setattr("deseq_mc.cli.run_folder.write_binary", lambda *arguments: 1 / 0)
        assert cli(*larger, "--reference", "B").exit_code == 1
    (folder / "notes.txt").write_text("mine")
    assert cli("run", *inputs, "-o", folder).exit_code == 0
    assert {path.name for path in folder.iterdir()} == {*record(folder)["outputs"], "run.json", "notes.txt"}


@pytest.mark.usefixtures("no_figures")
def test_a_stale_table_that_was_edited_is_kept_and_named(cli, inputs, tmp_path):
    cli("run", *inputs, "--check", "--shuffles", 1, "--contrast", "B", "A", "-o", folder := tmp_path / "out")
    (folder / "check.tsv").write_text("mine")
    assert "check.tsv' is from an earlier run" in cli("run", *inputs, "-o", folder).stderr
    assert (folder / "check.tsv").read_text() == "mine"


def test_report_takes_a_run_s_tables_with_all_that_the_run_knew(cli, inputs, tmp_path):
    cli("run", *inputs, "--fit", "mean", "--reference", "A", "-o", folder := tmp_path / "out")
    tables = list(folder.glob("*.tsv"))
    for files in (tables, [*tables, folder / "fit.parquet"]):
        page = cli("report", *files).stdout
        assert "Hochberg" in page and "do not record" not in page


@pytest.mark.usefixtures("no_figures")
def test_the_folder_is_locked_and_its_outputs_have_checksums(cli, inputs, tmp_path, monkeypatch):
    cli("run", *inputs, "-o", folder := tmp_path / "out")
    before = contents(folder)
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in before.items()}
    assert record(folder)["checksums"] == {name: sums[name] for name in sums if name != "run.json"}
    monkeypatch.setattr("deseq_mc.io.outputs.run_record.WAIT_SECONDS", 0.05)
    with FileLock(folder / ".run.lock"):
        assert "Another run" in cli("run", *inputs, "--shrink", "-o", folder).stderr
    assert before.items() <= contents(folder).items()
