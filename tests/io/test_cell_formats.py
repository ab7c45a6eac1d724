"""Single cells as each tool writes them, against sums by pandas, or by R for its own files."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from deseq_mc import api
from deseq_mc.errors import DataError
from deseq_mc.io.read import read_counts

# They are not installed with a Python that h5py has no wheel for.
anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")

R = Path(__file__).parents[2] / "testdata" / "r"
R_SUMS = pd.read_csv(R / "cells-sums.tsv.gz", sep="\t", index_col=0)
COUNTS = np.random.default_rng(0).poisson(2, (24, 6))
GENES, BARCODES = [f"g{i}" for i in range(6)], [f"AAAC{i:02}" for i in range(24)]
CELLS = pd.DataFrame({"donor": ["ctrl", "drug"] * 12}, index=BARCODES)


def assert_sums(found, counts=COUNTS, genes=GENES):
    expected = pd.DataFrame(counts, columns=genes).groupby(CELLS["donor"].to_numpy()[: len(counts)]).sum().T
    assert found[["ctrl", "drug"]].to_dict() == expected.to_dict()


def write(folder, matrices, lists):
    for name, values in matrices.items():
        with (gzip.open if name.endswith(".gz") else open)(folder / name, "wb") as file:
            io.mmwrite(file, sparse.coo_matrix(values), symmetry="general")
    for name, lines in lists.items():
        text = "".join(f"{line}\n" for line in lines).encode()
        (folder / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)


def summed(path, cells=CELLS, **options):
    return api.pseudobulk(path, cells, group="donor", min_cells=1, **options)


@pytest.mark.parametrize(
    ("matrix", "genes", "cells"),
    [
        ("quants_mat.mtx", "quants_mat_cols.txt", "quants_mat_rows.txt"),
        ("GSM1_a_quants_mat.mtx.gz", "GSM1_a_quants_mat_cols.txt.gz", "GSM1_a_quants_mat_rows.txt.gz"),
        ("cells_x_genes.mtx", "cells_x_genes.genes.txt", "cells_x_genes.barcodes.txt"),
        ("cells_x_genes.total.mtx", "cells_x_genes.genes.txt", "cells_x_genes.barcodes.txt"),
        ("spliced.mtx", "spliced.genes.txt", "spliced.barcodes.txt"),
        ("GSM1_a.matrix.mtx.gz", "GSM1_a.genes.tsv.gz", "GSM1_a.barcodes.tsv.gz"),
        ("GSM1_matrix_a.mtx.gz", "GSM1_features_a.tsv.gz", "GSM1_barcodes_a.tsv.gz"),
        ("GSE1_a_raw_counts.mtx", "GSE1_a_features.tsv", "GSE1_a_barcodes.tsv"),
        ("GSE1_a_count_matrix.mtx", "GSE1_a_gene.tsv", "GSE1_a_cell.tsv"),
        ("GSM1_a_matrix.mtx", "GSE1_features.tsv", "GSM1_a_barcodes.tsv"),
        ("a.mtx", "a_genes.txt", "a_barcodes.txt"),
    ],
)
def test_a_matrix_is_read_with_its_own_lists(tmp_path, matrix, genes, cells):
    strangers = {"genes.txt": GENES[::-1], "barcodes.tsv": BARCODES[::-1], "GSM2_features.tsv": GENES[::-1]}
    write(tmp_path, {matrix: COUNTS.astype(np.uint64)}, {genes: GENES, cells: BARCODES, **strangers})
    assert_sums(summed(tmp_path / matrix))
    assert_sums(summed(tmp_path))


def test_another_samples_list_is_not_taken(tmp_path):
    write(tmp_path, {"GSM1_matrix.mtx": COUNTS.T}, {"GSM1_barcodes.tsv": BARCODES, "GSM2_genes.tsv": GENES})
    with pytest.raises(DataError, match=r"such as 'GSM1_features\.tsv'"):
        summed(tmp_path)


@pytest.mark.parametrize(
    ("name", "genes", "cells", "values"),
    [
        ("matrix.mtx", "features.tsv", "barcodes.tsv", COUNTS[:6].T),
        ("quants_mat.mtx", "quants_mat_cols.txt", "quants_mat_rows.txt", COUNTS[:6]),
        ("cells_x_genes.mtx", "cells_x_genes.genes.txt", "cells_x_genes.barcodes.txt", COUNTS[:6]),
    ],
)
def test_a_square_matrix_lies_as_its_tool_writes_it(tmp_path, name, genes, cells, values):
    write(tmp_path, {name: values}, {genes: GENES, cells: BARCODES[:6]})
    assert_sums(summed(tmp_path, CELLS[:6]), COUNTS[:6])


def test_lists_may_have_the_header_and_row_numbers_of_r(tmp_path):
    numbered = ['"","x"', *(f'"{number}","{gene}"' for number, gene in enumerate(GENES, 1))]
    write(tmp_path, {"matrix.mtx": COUNTS.T}, {"genes.csv": numbered, "barcodes.tsv": ["x", *BARCODES]})
    assert_sums(summed(tmp_path))


@pytest.mark.parametrize("name", ["count_matrix.mtx", "DGE.mtx"])
def test_parse_brings_its_samples_and_symbols(tmp_path, name):
    genes = ["gene_id,gene_name,genome", *(f"{gene},{gene.upper()},hg38" for gene in GENES)]
    if name == "DGE.mtx":  # after a spreadsheet
        genes = [";".join(line.split(",")[::-1]) + ";" for line in [*genes, ",,"]]
    write(tmp_path, {name: COUNTS}, {"all_genes.csv": genes})
    CELLS.rename_axis("bc_wells").to_csv(tmp_path / "cell_metadata.csv")
    assert_sums(found := summed(tmp_path, None))
    assert found["gene_name"]["g1"] == "G1"


@pytest.mark.parametrize("tool", ["alevin-fry", "kb"])
@pytest.mark.parametrize(("layer", "times"), [(None, 111), ("unspliced", 10), ("spliced+ambiguous", 101)])
def test_states_of_splicing_are_one_gene(tmp_path, tool, layer, times):
    states = {"mature": COUNTS, "nascent": 10 * COUNTS, "ambiguous": 100 * COUNTS}
    if tool == "kb":
        matrices = {f"cells_x_genes.{state}.mtx": values for state, values in states.items()}
        lists = {"cells_x_genes.genes.txt": GENES, "cells_x_genes.barcodes.txt": BARCODES}
        lists["cells_x_genes.genes.names.txt"] = [gene.upper() for gene in GENES]
    else:
        matrices = {"quants_mat.mtx": np.hstack(list(states.values()))}
        columns = [gene + ending for ending in ("", "-U", "-A") for gene in GENES]
        lists = {"quants_mat_cols.txt": columns, "quants_mat_rows.txt": BARCODES}
    write(tmp_path, matrices, lists)
    assert_sums(found := summed(tmp_path, layer=layer), times * COUNTS)
    assert tool != "kb" or found["gene_name"]["g1"] == "G1"


def test_a_folder_from_geo_gives_a_library_for_each_sample(tmp_path, caplog):
    matrices = {"GSM1_ctrl_matrix.mtx.gz": COUNTS[::2].T, "GSM2_drug_matrix.mtx.gz": COUNTS[1::2, :0:-1].T}
    lists = {"GSM1_ctrl_features.tsv": GENES, "GSM2_drug_features.tsv": GENES[:0:-1]}
    lists |= dict.fromkeys(("GSM1_ctrl_barcodes.tsv", "GSM2_drug_barcodes.tsv"), BARCODES[:12])
    write(tmp_path, matrices, lists)
    found = api.pseudobulk(tmp_path, group="library")
    assert_sums(found.rename(columns={"GSM1_ctrl": "ctrl", "GSM2_drug": "drug"}), COUNTS[:, 1:], GENES[1:])
    assert "Left out the 1 that" in caplog.text
    merged = [f"{library}_{barcode}" for barcode in BARCODES[:12] for library in ("GSM1_ctrl", "GSM2_drug")]
    assert_sums(summed(tmp_path, CELLS.set_axis(merged)), COUNTS[:, 1:], GENES[1:])


@pytest.mark.parametrize(
    ("column", "kinds", "genes"),
    [
        ("feature_types", ["GEX"] * 4 + ["ADT", "other"], 4),
        ("modality", ["RNA"] * 4 + ["Protein", "HTO"], 4),
        ("feature_type", ["protein_coding"] * 3 + ["lncRNA", "RNA", "pseudogene"], 6),
        ("feature_types", ["Peaks"] * 6, 6),
    ],
)
def test_features_that_are_no_genes_are_left_out(column, kinds, genes):
    data = anndata.AnnData(COUNTS, CELLS.copy(), pd.DataFrame({column: kinds}, index=GENES))
    assert_sums(summed(data, None), COUNTS[:, :genes], GENES[:genes])


@pytest.mark.parametrize("first_code", [0, 1])
def test_seuratdisk_has_factors_and_raw_of_its_own_kind(tmp_path, first_code):
    matrix = sparse.csr_matrix(COUNTS)
    with h5py.File(tmp_path / "cells.h5ad", "w") as file:
        file["X"] = np.log1p(COUNTS)
        for part in ("data", "indices", "indptr"):
            file[f"raw/X/{part}"] = getattr(matrix, part)
        for name, ids in {"obs": BARCODES, "var": GENES, "raw/var": GENES}.items():
            file[f"{name}/_index"] = ids
            file[name].attrs["_index"] = ["_index"]
        file["obs/donor"] = np.array([1, 0] * 12) + first_code
        file["obs/__categories/donor"] = ["drug", "ctrl"]
        file["obs"].attrs["column-order"] = "donor"
    assert_sums(found := summed(tmp_path / "cells.h5ad", None, layer="raw"))
    assert list(found) == ["drug", "ctrl"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, ()) for name in ("sce.rds", "seurat4.rds", "seurat5.rds", "seurat5-merged.rds")),
        ("seurat5-split.rda", ("--object", "seurat", "--layer", "counts")),
        ("cells-sparse.rds", ("--cells", R / "cells-table.rds")),
    ],
)
def test_the_cells_of_r_give_its_own_sums(cli, tmp_path, name, options):
    done = cli(
        "pseudobulk", R / name, "--group", "donor", "--group", "stim", *options, "-o", tmp_path / "sums"
    )
    assert done.exit_code == 0, done.stderr
    found = api.read(tmp_path / "sums")
    assert found[R_SUMS.columns].to_dict() == R_SUMS.to_dict()
    if "merged" not in name:  # Seurat's merge turns factors into text.
        sheet = read_counts(tmp_path / "sums").experiment.sheet
        assert (sheet.levels("stim"), sheet.levels("status")) == (("rest", "active"), ("well", "ill"))


@pytest.mark.parametrize("name", ["seurat4.rds", "seurat5.rds"])
def test_another_assay_of_seurat_can_be_chosen(name):
    assert list(summed(R / name, None, layer="ADT").index) == ["CD3", "CD4"]
    with pytest.raises(DataError, match=r"not raw counts.* add --layer RNA\.$"):
        summed(R / name, None, layer="RNA/data")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("se-two-assays.rds", "Choose --layer from 'reads', 'spliced'"),
        ("on-disk.rds", "lie on disk"),
        ("seurat5-on-disk.rds", r"lie on disk.*saveRDS\(as\(LayerData\(JoinLayers"),
        ("unknown.rds", "cannot read as single cells"),
    ],
)
def test_cells_that_cannot_be_chosen_or_read_are_refused(name, message):
    with pytest.raises(DataError, match=message):
        api.pseudobulk(R / name, group="donor" if "seurat" in name else "batch", min_cells=1)


def test_python_takes_the_paths_of_cells_and_their_table():
    found = api.pseudobulk(R / "cells-sparse.rds", R / "cells-table.rds", group=["donor", "stim"])
    assert found[R_SUMS.columns].to_dict() == R_SUMS.to_dict()


def test_the_manuals_study_has_its_stated_conclusion(testdata):
    sums = api.pseudobulk(testdata / "cells" / "study.h5ad", group=["donor", "cell_type"])
    hits = api.adjust(api.test_pairwise(sums, design="~ disease", where={"cell_type": "monocyte"})).query(
        "padj < 0.05"
    )
    is_raised = hits["gene"].isin((testdata / "cells" / "raised.txt").read_text().split())
    assert is_raised.sum() >= 25
    assert is_raised.mean() >= 0.9
