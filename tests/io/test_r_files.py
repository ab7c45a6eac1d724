"""R's files, which testdata/r/make.R wrote, against the text tables that R wrote of the same data."""

import gzip
import lzma
import re
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from deseq_mc import api
from deseq_mc.errors import DataError, DeseqMcError, UsageError
from deseq_mc.io.options import ReadOptions
from deseq_mc.io.r.objects import objects_in
from deseq_mc.io.r.tables import Matrix
from deseq_mc.io.r.values import Value
from deseq_mc.io.read import read_counts
from deseq_mc.io.streams import open_source
from deseq_mc.io.tabular import limits

R = Path(__file__).parents[2] / "testdata" / "r"
COUNTS = pd.read_csv(R / "counts.tsv.gz", sep="\t", index_col=0)
PLAIN = ["matrix.rds", "matrix-bzip2.rds", "matrix-plain.rds", "matrix-ascii.rda", "frame.rds", "tibble.rds"]
PLAIN += ["csparse.rds", "rsparse.rds", "tsparse.rds", "list.rds", "workspace.RData", "tximport.rds"]
WITH_SHEETS = ["dds.rds", "dgelist.rds", "eset.rds", "se.rds", "se-before-2019.rds"]
COEFFICIENTS = ["batch_1_vs_2", "condition_low_vs_none", "condition_high_vs_none"]


def assert_counts(table, expected=COUNTS):
    assert table.genes["gene"].to_pylist() == list(expected.index)
    assert table.samples == tuple(expected.columns)
    assert table.counts.T.tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_table_gives_its_counts(name):
    assert_counts(read_counts(R / name))


@pytest.mark.parametrize("name", WITH_SHEETS)
def test_an_object_brings_its_sheet_and_its_genes(name):
    table = read_counts(R / name)
    assert_counts(table)
    assert table.genes.slice(9, 1).to_pylist() == [{"gene": "g010", "symbol": "G010", "entrez": "1000000"}]
    sheet, factor = table.bundled.experiment.sheet, "group" if name == "dgelist.rds" else "condition"
    assert list(sheet.columns) == [factor, "batch", "dose", "site", "fresh"]
    assert sheet.levels(factor) == ("none", "low", "high")
    assert sheet.take([0, 1, 2]).columns == {
        factor: ("high",) * 3,
        "batch": ("1", "2", "1"),
        "dose": ("4",) * 3,
        "site": ("Zürich", "Zürich", "Malmö"),
        "fresh": ("TRUE", "FALSE", ""),
    }


@pytest.mark.parametrize(
    ("counts", "sheet", "objects"),
    [
        ("se.rds", None, []),
        ("counts.tsv.gz", "sheet.rds", []),
        ("counts.tsv.gz", "eset.rds", []),
        ("counts.tsv.gz", "several.rda", ["sheet"]),
        ("workspace.RData", "workspace.RData", []),
        ("list.rds", "list.rds", []),
        ("several.rda", "several.rda", ["counts", "sheet"]),
    ],
)
def test_levels_have_the_order_of_their_factor(cli, tmp_path, counts, sheet, objects):
    design = "~ batch + condition"
    assert api.coefficients(R / counts, sheet and R / sheet, design=design, object=objects) == COEFFICIENTS
    options = [*(["-s", R / sheet] if sheet else []), *(f"--object={name}" for name in objects)]
    done = cli("normalize", R / counts, *options, "--design", design, "-o", tmp_path / "out.tsv")
    assert done.exit_code == 0, done.stderr
    assert api.coefficients(api.read(tmp_path / "out.tsv")) == COEFFICIENTS


def test_a_subset_keeps_the_order_of_levels():
    found = api.run(R / "se.rds", by="batch", where={"condition": ["high", "none"]})["pairwise"]
    assert {name[:12] for name in found["contrast"]} == {"high_vs_none"}


def test_a_step_that_needs_no_design_passes_it_on(cli):
    filtered = cli("filter", "--min-count", 1, input=(R / "dds.rds").read_bytes()).stdout
    assert "\thigh_vs_none\t" in cli("test-pairwise", "--method", "wald", input=filtered).stdout


def test_nothing_in_a_workspace_is_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DataError, match=r"'trap' in .* cannot read as counts"):
        api.read(R / "workspace.RData", object="trap")
    assert not list(tmp_path.iterdir())


def test_objects_and_assays_can_be_chosen():
    assert_counts(read_counts(R / "several.rda", ReadOptions(object="halves")), COUNTS // 2)
    assert_counts(read_counts(R / "se-two-assays.rds", ReadOptions(layer="spliced")), COUNTS // 2)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("several.rda", {}, r"--object NAME: 'counts' \(matrix\), 'halves' \(matrix\)\.$"),
        ("several.rda", {"object": "absent"}, "no object 'absent'. Choose --object from 'counts'"),
        ("several.rda", {"object": ["counts", "halves"]}, "Name one object"),
        ("se-two-assays.rds", {}, "Choose --layer from 'reads', 'spliced'"),
        ("se.rds", {"layer": "absent"}, "Choose --layer from 'logs', 'reads'"),
        ("se.rds", {"layer": "logs"}, "look logged"),
        ("se.rds", {"transpose": True}, "--transpose does not apply"),
        ("se.rds", {"object": "se"}, "Leave out --object"),
        ("matrix.rds", {"layer": "counts"}, "Leave out --layer"),
        ("counts.tsv.gz", {"object": "counts"}, "chooses within a file of R"),
        ("on-disk.rds", {}, r'on disk.*saveRDS\(as.matrix\(assay\(x, "counts"\)\)'),
        ("unknown.rds", {}, r"a Homemade.*saveRDS\(x@`values`"),
        ("sce.rds", {}, "deseq-mc pseudobulk"),
        ("dds-function.rds", {}, r"'~ batch \+ log\(dose \+ 1\)'.*Give --design"),
        ("dds-model-matrix.rds", {}, "is a model matrix.*Give --design"),
    ],
)
def test_a_refusal_names_its_remedy(name, options, message):
    with pytest.raises((DataError, UsageError), match=message):
        api.read(R / name, **options)


@pytest.mark.parametrize("name", ["dds-function.rds", "dds-model-matrix.rds", "dds.rds"])
def test_a_given_design_replaces_the_objects(name):
    assert api.coefficients(R / name, design="~ condition") == COEFFICIENTS[1:]


@pytest.mark.parametrize("length", [limits.MOST_CELLS + 1, -1])
def test_a_vector_past_the_limit_is_refused_by_its_length_alone(tmp_path, length):
    (tmp_path / "large.rds").write_bytes(b"X\n" + struct.pack(">5i", 2, 262658, 131840, 14, length))
    with pytest.raises(DataError, match="The limit is 1,000,000,000 values"):
        read_counts(tmp_path / "large.rds")


@pytest.mark.parametrize("limit", ["LARGEST_R_FILE", "MOST_R_TEXTS", "MOST_R_ITEMS", "MOST_GENES"])
def test_the_limits_hold(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 150)
    with pytest.raises(DataError, match="The limit is 150 "):
        read_counts(R / "dds-slope.rds")


@settings(max_examples=60)
@given(st.sampled_from(["dds-slope.rds", "csparse.rds", "dgelist.rds"]), st.data())
def test_a_damaged_file_gives_counts_or_a_message(tmp_path_factory, name, data):
    content = bytearray(lzma.decompress((R / name).read_bytes()))
    place, path = data.draw(st.integers(0, len(content) - 1)), tmp_path_factory.getbasetemp() / "damaged.rds"
    path.write_bytes(gzip.compress(content[:place], 1))
    with pytest.raises(DataError):
        read_counts(path)
    content[place] ^= 1 << data.draw(st.integers(0, 7))
    path.write_bytes(content)
    with suppress(DeseqMcError):
        assert np.isfinite(read_counts(path).counts).all()


def test_zstd_is_read_too(tmp_path):
    (tmp_path / "packed").write_bytes(
        pa.compress((R / "matrix-plain.rds").read_bytes(), "zstd", asbytes=True)
    )
    assert_counts(read_counts(tmp_path / "packed"))


def assert_as_in_r(found, name, columns=("baseMean", "log2FoldChange", "lfcSE", "stat")):
    expected = pd.read_csv(R / f"{name}.tsv.gz", sep="\t", index_col=0)
    found = found.set_index("gene")
    assert list(found.index) == list(expected.index)
    for column in columns:
        np.testing.assert_allclose(found[column], expected[column], rtol=0.005, atol=0.002)
    np.testing.assert_allclose(np.log10(found["padj"]), np.log10(expected["padj"]), rtol=0.01, atol=0.005)


@pytest.mark.parametrize(
    ("name", "contrast"),
    [
        ("dds", "high_vs_none"),
        ("dds-interaction", "batch1.conditionlow"),
        ("dds-slope", "dose"),
        *((f"dds-{kind}", "high_vs_none") for kind in ("size-factors", "factors", "lengths")),
    ],
)
def test_the_preset_gives_what_results_gives(name, contrast):
    found = api.run(R / f"{name}.rds", preset="deseq2")["pairwise"]
    assert_as_in_r(found[found["contrast"] == contrast], name)


def test_the_offsets_of_a_dgelist_are_its_factors():
    with_lengths = read_counts(R / "tximport.rds").bundled.gene_factors
    factors = with_lengths / np.exp(np.log(with_lengths).mean(axis=0))
    np.testing.assert_allclose(api.normalize(R / "dgelist-offset.rds")[COUNTS.columns], COUNTS / factors.T)


def test_weights_are_not_passed_over_in_silence(cli):
    assert "observation weights" in cli("info", R / "dds-weights.rds", "--quiet").stderr


@pytest.mark.parametrize("name", ["tximport.rds", "tximeta.rds"])
def test_estimates_give_what_their_dataset_gives(name):
    found = api.run(R / name, R / "sheet.rds", preset="deseq2")["pairwise"]
    assert_as_in_r(found[found["contrast"] == "high_vs_none"], "dds-lengths")


def test_a_fitted_dataset_gives_the_default_results_of_its_tables():
    tables = api.test_pairwise(COUNTS, R / "sheet.rds", design="~ batch + condition")
    assert api.test_pairwise(R / "dds.rds")["pvalue"].equals(tables["pvalue"])


def test_a_likelihood_ratio_test_keeps_its_null_model_and_trend():
    assert_as_in_r(api.run(R / "dds-lrt.rds", preset="deseq2")["multi"], "dds-lrt", ["baseMean", "stat"])


@pytest.mark.parametrize(
    ("name", "call"), [("eset.rds", "pData(x)"), ("se.rds", "as.data.frame(colData(x))")]
)
def test_counts_that_cannot_be_read_are_exported_with_the_sheet_of_their_class(name, call):
    with open_source(R / name) as source:
        (saved,) = objects_in(source)
    with pytest.raises(DataError, match=re.escape(f'saveRDS({call}, "sheet.rds")')):
        saved.matrix(Value(None), saved.dataset.accessor.format("x", "counts"))


@pytest.mark.parametrize("columns", [40, 200])
def test_only_many_sparse_columns_are_taken_for_cells(columns, monkeypatch, caplog):
    values = np.random.default_rng(0).poisson(0.1, (300, columns))
    matrix = Matrix(sparse.csc_array(values), [], [f"s{column}" for column in range(columns)])
    monkeypatch.setattr("deseq_mc.io.r.objects.SavedObject.matrix", lambda *_: matrix)
    assert len(read_counts(R / "csparse.rds").samples) == columns
    assert ("Cells are not replicates" in caplog.text) == (columns == 200)
