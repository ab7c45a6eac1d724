"""The promises that hold across the commands of the pipe."""

import functools
import io
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from deseq_mc import api
from deseq_mc.cli.main import COMMANDS

TESTS = [
    ["test-multi"],
    ["test-multi", "--method", "classic"],
    ["test-multi", "--method", "moderated"],
    ["test-multi", "--method", "lrt"],
    ["test-pairwise"],
    ["test-pairwise", "--method", "exact", "--shrink"],
]


@pytest.fixture
def inputs(testdata):
    return [testdata / "counts.tsv", "-s", testdata / "samples.tsv"]


def test_the_main_job_finds_the_true_genes_in_silence(command, testdata):
    steps = [
        "normalize counts.tsv -s samples.tsv",
        "dispersion",
        "test-multi",
        "adjust",
        "filter --padj 0.05 --fold-change 4",
    ]
    pipe = " | ".join(f"'{command}' {step} -q" for step in steps)
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", pipe], cwd=testdata, capture_output=True, check=True
    )
    assert done.stderr == b""
    hits = set(pd.read_csv(io.BytesIO(done.stdout), sep="\t")["gene"])
    truth = pd.read_csv(testdata / "truth.tsv", sep="\t", index_col=0)
    plain = truth[(truth["log2FoldChange"].abs() > 2.7) & (truth["mean"] > 100)]
    assert set(plain.index) <= hits
    assert truth.loc[list(hits), "changed"].mean() > 0.9


@pytest.fixture(scope="module")
def piped_fits():
    """The output of `normalize | dispersion` by its format, which the first test to need it makes."""
    return {}


@pytest.mark.parametrize("test", TESTS, ids=" ".join)
def test_every_route_gives_the_same_bytes(cli, inputs, test, piped_fits, monkeypatch):
    monkeypatch.setattr("deseq_mc.stats.numerics.blocks.BLOCK_CELLS", 5000)
    one_step = cli(*test, *inputs, "--threads", 1).stdout_bytes
    assert one_step.startswith(b"gene\tcontrast\t")
    for file_format in ("tsv", "parquet"):
        if file_format not in piped_fits:
            normalized = cli("normalize", *inputs, "--format", file_format).stdout_bytes
            fit = cli("dispersion", "--format", file_format, "--threads", 2, input=normalized)
            piped_fits[file_format] = fit.stdout_bytes
        assert cli(*test, "--threads", 2, input=piped_fits[file_format]).stdout_bytes == one_step


@pytest.mark.parametrize("method", ["exact", "classic", "moderated", "lrt"])
def test_the_order_of_rows_and_samples_changes_only_rounding(demo, method):
    counts, sheet = demo
    shuffled = counts.sample(frac=1, random_state=1).iloc[:, ::-1], sheet.sample(frac=1, random_state=2)
    first, second = (api.test_multi(*given, method=method).set_index("gene") for given in (demo, shuffled))
    assert_allclose(second.loc[first.index, "pvalue"], first["pvalue"], rtol=1e-5)


def test_a_test_needs_only_the_genes_own_row(demo):
    fit = api.dispersion(*demo)
    for test in (api.test_multi, api.test_pairwise):
        assert_allclose(test(fit.iloc[100:110])["pvalue"][:10], test(fit)["pvalue"][100:110], rtol=1e-6)


@pytest.mark.parametrize(
    "arguments",
    [
        "dispersion --value 0.1 --fit local",
        "dispersion --value -1",
        "dispersion --value nan",
        "test-multi --ordering deviance",
        "test-multi --method lrt --draws 100",
        "test-multi --method moderated --seed 1",
        "test-multi --method exact --reduced ~1",
        "test-multi --reduced ~condition",
        "test-multi --level A",
        "test-multi --sampler enumerate --draws 100",
        "test-multi --design ~1",
        "test-pairwise --sampler uniform",
        "test-pairwise --reference A --contrast B A",
        "test-pairwise --contrast A A",
        "test-pairwise --within condition=A",
        "test-pairwise --method exact --lfc-threshold 1",
        "test-pairwise --alternative less-abs",
    ],
)
def test_an_option_that_cannot_apply_is_an_error(cli, inputs, tmp_path, arguments):
    result = cli(*arguments.split(), *inputs, "-o", tmp_path / "out.tsv")
    assert (result.exit_code, result.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])


@pytest.mark.parametrize("arguments", ["test-pairwise --reference Z", "test-multi --level A --level Z"])
def test_an_unknown_level_lists_the_known_ones(cli, inputs, arguments):
    result = cli(*arguments.split(), *inputs)
    assert result.exit_code == 1
    assert "'A', 'B', 'C'" in result.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(cli, name):
    assert name in cli("--help").stdout
    assert f"deseq-mc {name}" in cli(name, "--help").stdout.split("Example")[1]


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "deseq_mc", *arguments], capture_output=True, check=True
    )
    return {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}


def test_commands_import_only_what_they_use(inputs, tmp_path):
    slow = {"pandas", "matplotlib", "rich", "scipy.stats", "scipy.optimize"}
    fit, tested, adjusted = (tmp_path / f"{name}.tsv" for name in ("fit", "tested", "adjusted"))
    assert "numpy" not in imported_by("test-multi", "--help")
    assert not slow & imported_by("dispersion", *inputs, "-o", fit)
    assert not slow & imported_by("test-multi", fit, "-o", tested)
    assert not slow & imported_by("test-pairwise", fit, "-o", tested)
    assert not {*slow, "scipy"} & imported_by("adjust", tested, "-o", adjusted)
    assert not {*slow, "scipy"} & imported_by("filter", adjusted)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_the_command_quietly(command, tmp_path, number, status):
    os.mkfifo(fifo := tmp_path / "counts")
    default_interrupt = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(
        [command, "normalize", fifo], stderr=subprocess.PIPE, preexec_fn=default_interrupt
    )
    with fifo.open("wb"):  # This returns once the command is reading.
        process.send_signal(number)
    assert (process.communicate()[1], process.returncode) == (b"", status)
