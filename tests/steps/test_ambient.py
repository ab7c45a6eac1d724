"""Ambient RNA under `--by`, and sums of few cells, against what was simulated."""

import json

import pytest

from deseq_mc import api
from verification.assays import cell_types


def marked_shares(assay, samples=None, by="cell_type"):
    results = api.adjust(
        api.test_pairwise(assay.counts, assay.samples if samples is None else samples, by=by)
    )
    hits = results[results["padj"] < 0.05]
    is_true = hits["gene"].isin(assay.counts.index[assay.changed]) & (hits[by] == "T")
    is_marked = hits["status"].str.startswith("ambient")
    return is_marked[~is_true].mean(), is_marked[is_true].mean(), results


@pytest.mark.parametrize("dropped", [[], ["n_cells", "donor"]])
def test_false_hits_are_marked_with_their_source_and_true_ones_are_not(dropped):
    assay = cell_types(1)
    false, true, results = marked_shares(assay, assay.samples.drop(columns=dropped))
    assert false >= 0.8 and true <= 0.1
    of_erythrocytes = results[
        results["gene"].isin(assay.counts.index[2:150:3]) & (results["cell_type"] == "T")
    ]
    assert (of_erythrocytes["status"] == "ambient:Ery").mean() > 0.9


@pytest.mark.parametrize("lost", [0.1, 1])
def test_tissues_that_share_their_changes_are_not_marked(lost):
    assay = cell_types(2, rate=0, own=0.02, shared=True, lost=lost)
    results = marked_shares(assay, assay.samples.drop(columns="n_cells"))[2]
    assert not results["status"].str.startswith("ambient").any()


def test_run_counts_them_apart_and_calls_no_rare_type_shallow(cli, tmp_path):
    assay = cell_types(3, genes=600, lost=0.03)
    assay.counts.to_csv(tmp_path / "counts.csv")
    assay.samples.to_csv(tmp_path / "samples.csv", index=False)
    done = cli(
        "run",
        tmp_path / "counts.csv",
        "-s",
        tmp_path / "samples.csv",
        "--by",
        "cell_type",
        "-o",
        tmp_path / "out",
    )
    assert "Ambient RNA from" in done.stderr and "shallower" not in done.stderr
    tally = json.loads((tmp_path / "out/run.json").read_text())["hits"]["pairwise"]["Mono:sick_vs_healthy"]
    rows = api.read(tmp_path / "out/Mono/pairwise.tsv").query("padj < 0.05")
    assert tally["ambient"] == rows["status"].str.startswith("ambient").sum() > 20
    assert tally["hits"] == len(rows) - tally["ambient"]

    # A list of genes has no status to warn its reader.
    table = tmp_path / "out/Mono/pairwise.tsv"
    assert f"explains the change in {tally['ambient']} of them" in cli("filter", table).stderr
    assert len(cli("export", table, "--as", "genes").stdout.split()) == tally["hits"]
    soup = list(rows["gene"][rows["status"].str.startswith("ambient")])
    assert api.enrich(api.read(table), sets={"soup": soup}, method="ora")["stat"].tolist() == [0]


def test_a_failed_library_among_sums_of_cells_is_still_shallow(caplog):
    assay = cell_types(4, genes=600)
    api.normalize(assay.counts.assign(d0_T=assay.counts["d0_T"] // 50), assay.samples)
    assert "'d0_T' has" in caplog.text
