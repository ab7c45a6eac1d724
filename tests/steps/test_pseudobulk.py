import gzip
import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import io, sparse

from deseq_mc import api
from deseq_mc.io.inputs.cells import matrices
from deseq_mc.io.read import read_counts

# They are not installed with a Python that h5py has no wheel for.
anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")

GROUPS = ("--group", "donor", "--group", "cell_type")
FORMS = {"csr": sparse.csr_matrix, "csc": sparse.csc_matrix, "dense": np.array}
GENERATOR = np.random.default_rng(0)
COUNTS = GENERATOR.poisson(0.8, (400, 30)) * (GENERATOR.random((400, 1)) > 0.1)
GENES = [f"g{i}" for i in range(30)]
DONORS = GENERATOR.integers(0, 4, 400)
CELLS = pd.DataFrame(
    {
        "donor": [f"d{donor}" for donor in DONORS],
        "cell_type": pd.Categorical(["rare"] * 5 + list(GENERATOR.choice(["T", "B é", None], 395))),
        "age": DONORS + 30.0,
        "sick": pd.array(DONORS > 1, "boolean"),
        "reads": COUNTS.sum(axis=1),
    },
    index=[f"c{i}-1" for i in range(400)],
)


def sums(counts=COUNTS, cells=CELLS):
    names = cells["donor"].astype(object) + "_" + cells["cell_type"].astype(object).replace("rare", None)
    return pd.DataFrame(counts).groupby(names.to_numpy()).sum().T.to_dict("list")


def annotated(form="csr"):
    return anndata.AnnData(FORMS[form](COUNTS.astype(np.float32)), CELLS.copy(), pd.DataFrame(index=GENES))


def by_sample(table):
    return dict(zip(table.samples, table.counts.tolist(), strict=True))


@pytest.fixture
def summed(cli, tmp_path, monkeypatch):
    """The table, or None, and the messages. Blocks are small, so that they end inside cells."""
    monkeypatch.setattr(matrices, "BLOCK", 97)

    def run(source, *options, **writing):
        if isinstance(source, anndata.AnnData):
            source.write_h5ad(tmp_path / "cells.h5ad", **writing)
            source = tmp_path / "cells.h5ad"
        done = cli("pseudobulk", source, *GROUPS, *options, "-o", tmp_path / "out")
        return read_counts(tmp_path / "out") if done.exit_code == 0 else None, done.stderr

    return run


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
@pytest.mark.parametrize("form", FORMS)
def test_the_sums_are_pandas_sums(summed, form, compression):
    assert by_sample(summed(annotated(form), compression=compression)[0]) == sums()


def test_the_sheet_has_what_is_constant_and_a_rare_type_is_skipped(summed):
    table, messages = summed(annotated())
    sizes = CELLS[5:].groupby(["donor", "cell_type"], observed=True).size()
    assert table.experiment.sheet.columns == {
        "donor": tuple(np.repeat(["d0", "d1", "d2", "d3"], 2)),
        "cell_type": ("B é", "T") * 4,
        "age": tuple(np.repeat(["30", "31", "32", "33"], 2)),
        "sick": ("False",) * 4 + ("True",) * 4,
        "n_cells": tuple(map(str, sizes)),
    }
    assert "all of cell_type 'rare'" in messages
    assert "rare" in summed(annotated(), "--min-cells", 1)[0].experiment.sheet.values("cell_type")


@settings(max_examples=40)
@given(
    arrays(np.int8, array_shapes(min_dims=2, max_dims=2, max_side=6), elements=st.integers(0, 2)), st.data()
)
def test_blocks_may_end_anywhere(counts, data):
    matrix = FORMS[data.draw(st.sampled_from(["csr", "csc"]))](counts)
    parts = matrix.data, matrix.indices, matrix.indptr, matrix.format == "csr", counts.shape[1]
    found = np.zeros(counts.size)
    with patch.object(matrices, "BLOCK", data.draw(st.integers(1, 7))):
        for positions, values in matrices.sparse_entries(*parts, np.arange(len(counts)) * counts.shape[1]):
            found[positions] += values
    assert found.tolist() == counts.ravel().tolist()


def test_sums_beyond_32_bits_are_exact(summed):
    counts = COUNTS * np.where(np.arange(400) < 200, 1, 2**30)[:, None]
    assert by_sample(summed(anndata.AnnData(sparse.csr_matrix(counts), CELLS.copy()))[0]) == sums(counts)


def test_the_order_of_the_cells_changes_nothing(summed):
    table, reversed_table = summed(annotated())[0], summed(annotated()[::-1].copy())[0]
    assert (table.experiment, by_sample(table)) == (reversed_table.experiment, by_sample(reversed_table))


def test_nullable_strings_are_read(summed):
    data = annotated()
    data.obs = data.obs.astype({"donor": "string", "cell_type": "string"})
    with anndata.settings.override(allow_write_nullable_strings=True):
        assert by_sample(summed(data, convert_strings_to_categoricals=False)[0]) == sums()


def test_logged_values_are_refused_for_the_layers_that_hold_counts(summed):
    data = annotated()
    data.raw = data
    data = data[:, :20].copy()
    data.layers["counts"], data.layers["scaled"], data.X = data.X, -data.X, data.X.log1p()
    table, messages = summed(data)
    assert (table, "add --layer counts or --layer raw." in messages) == (None, True)
    assert by_sample(summed(data, "--layer", "counts")[0]) == sums(COUNTS[:, :20])
    assert by_sample(summed(data, "--layer", "raw")[0]) == sums()


@pytest.mark.parametrize("value", [0.25, -1, np.nan, np.inf])
def test_the_last_value_is_checked_too(summed, value):
    data = annotated()
    data.X.data[-1] = value
    assert "not raw counts" in summed(data)[1]
    assert (summed(data, "--assume-counts")[0] is not None) == (value == 0.25)


@pytest.mark.parametrize("version", ["0.6.22", "0.7.5"])
@pytest.mark.parametrize("layer", ["counts", "raw"])
def test_old_encodings_are_read_as_anndata_reads_them(summed, testdata, version, layer):
    path = testdata / "h5ad" / f"anndata-{version}.h5ad"
    with warnings.catch_warnings(action="ignore"):
        data = anndata.read_h5ad(path)
    assert by_sample(summed(path, "--layer", layer)[0]) == sums(data.raw.X.toarray(), data.obs)


def test_repeated_symbols_give_way_to_ids(summed):
    data = annotated()
    data.var = pd.DataFrame({"gene_ids": GENES}, index=["same"] * 30)
    assert summed(data)[0].genes.to_pydict() == {"gene": GENES, "gene_name": ["same"] * 30}


@pytest.fixture
def cell_ranger(tmp_path):
    """A folder with the matrix in three forms, and the option for a shuffled table of the cells."""
    kinds, matrix = ["Gene Expression"] * 28 + ["Antibody Capture"] * 2, sparse.csc_matrix(COUNTS.T)
    features = "".join(f"{gene}\tS{gene}\t{kind}\n" for gene, kind in zip(GENES, kinds, strict=True))
    for prefix, values in {"": matrix, "GSM1_": matrix.T}.items():
        with gzip.open(tmp_path / f"{prefix}matrix.mtx.gz", "wb") as file:
            io.mmwrite(file, values)
        (tmp_path / f"{prefix}features.tsv").write_text(features)
        (tmp_path / f"{prefix}barcodes.tsv.gz").write_bytes(gzip.compress("\n".join(CELLS.index).encode()))
    with h5py.File(tmp_path / "matrix.h5", "w") as file:
        parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
        texts = {"barcodes": CELLS.index, "features/id": GENES, "features/name": GENES}
        texts["features/feature_type"] = kinds
        for name, values in (parts | {name: np.array(v, "S") for name, v in texts.items()}).items():
            file.create_dataset(f"matrix/{name}", data=values, compression="gzip", shuffle=True)
    cells = CELLS.sample(frac=1, random_state=0)
    cells.assign(barcode=cells.index.str.removesuffix("-1")).to_csv(tmp_path / "cells.csv", index=False)
    return tmp_path, ("--cells", tmp_path / "cells.csv")


@pytest.mark.parametrize("name", ["", "GSM1_matrix.mtx.gz", "matrix.h5"])
def test_cell_rangers_genes_are_summed_by_barcode(summed, cli, cell_ranger, name):
    folder, cells = cell_ranger
    assert by_sample(summed(folder / name, *cells)[0]) == sums(COUNTS[:, :28])
    assert "--cells FILE" in summed(folder / name)[1]
    assert "deseq-mc pseudobulk" in cli("normalize", folder / name).stderr


def test_a_file_that_is_cut_short_is_refused(summed, cell_ranger):
    folder, cells = cell_ranger
    lines = gzip.decompress((folder / "matrix.mtx.gz").read_bytes()).splitlines(keepends=True)
    (folder / "matrix.mtx.gz").write_bytes(b"".join(lines[:-1]))
    (folder / "matrix.h5").write_bytes((folder / "matrix.h5").read_bytes()[:-99])
    assert "cut short" in summed(folder, *cells)[1]
    assert "cut short" in summed(folder / "matrix.h5", *cells)[1]


def test_a_damaged_gzip_chunk_is_refused(summed, tmp_path):
    annotated().write_h5ad(path := tmp_path / "damaged.h5ad", compression="gzip")
    with h5py.File(path) as file:
        chunk = file["X/data"].id.get_chunk_info(0)
    content = bytearray(path.read_bytes())
    content[chunk.byte_offset + chunk.size // 2] ^= 1
    path.write_bytes(content)
    table, messages = summed(path)
    assert table is None
    assert "Cannot read" in messages


@pytest.mark.parametrize("form", FORMS)
def test_python_takes_an_anndata_and_goes_on_from_its_sums(form):
    frame = api.pseudobulk(annotated(form), group=["donor", "cell_type"])
    assert frame.to_dict("list") == sums()
    assert api.coefficients(frame, design="~ sick") == ["sick_True_vs_False"]


@pytest.mark.parametrize("min_cells", [1, 10])
def test_a_sample_that_is_left_out_turns_no_contrast_round(min_cells):
    sizes = [2, 66, 66, 66, 100, 100]
    cells = pd.DataFrame(
        {
            "donor": np.repeat(["a", "a", "b", "b", "c", "c"], sizes),
            "stim": np.repeat(["ctrl", "stim"] * 3, sizes),
            "visit": np.repeat(["morning", "evening"] * 3, sizes),
        },
        index=CELLS.index,
    )
    frame = api.pseudobulk(anndata.AnnData(COUNTS, cells), group=["donor", "stim"], min_cells=min_cells)
    assert api.coefficients(frame, design="~ stim") == ["stim_stim_vs_ctrl"]
    assert api.coefficients(frame, design="~ visit") == ["visit_evening_vs_morning"]
