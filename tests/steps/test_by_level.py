import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

from deseq_mc import api
from deseq_mc.errors import DataError


@pytest.fixture(scope="module")
def cells():
    """Two cell types whose samples come in opposite orders, and a third without replicates."""
    parts = {
        kind: api.simulate(genes=200, conditions=2, replicates=replicates, fold_change=5, seed=seed)[:2]
        for seed, (kind, replicates) in enumerate([("T/NK", 3), ("B cell", 4), ("rare", 1)])
    }
    counts = pd.concat([each.add_prefix(kind) for kind, (each, _) in parts.items()], axis=1)
    sheets = [sheet.assign(sample=kind + sheet["sample"], kind=kind) for kind, (_, sheet) in parts.items()]
    return counts, pd.concat([sheets[0], sheets[1][::-1], sheets[2]], ignore_index=True)


@pytest.mark.parametrize("scope", ["contrast", "pooled"])
@pytest.mark.parametrize("test", [api.test_pairwise, api.test_multi])
def test_each_level_equals_an_analysis_of_its_own_even_through_a_tsv(cli, cells, test, scope):
    counts, sheet = cells
    text = test(counts, sheet, by="kind").to_csv(sep="\t", index=False, na_rep="NA")
    stacked = pd.read_table(io.StringIO(cli("adjust", "--scope", scope, input=text).stdout))
    assert stacked["kind"].unique().tolist() == ["T/NK", "B cell"] and stacked["contrast"].nunique() == 1
    for kind, rows in stacked.groupby("kind"):
        alone = api.adjust(test(counts, sheet[sheet.kind == kind].sort_values("sample")))
        np.testing.assert_allclose(rows[["stat", "padj"]], alone[["stat", "padj"]], rtol=0.05, atol=1e-6)


@pytest.mark.parametrize(
    "columns",
    [
        ["gene", "contrast", "kind", "baseMean", "pvalue"],
        ["gene", "pvalue", "kind", "name", "baseMean", "contrast"],
        ["gene", "contrast", "name", "baseMean", "pvalue", "status", "kind"],
    ],
)
def test_the_levels_are_adjusted_apart_whichever_columns_are_cut_or_moved(cli, cells, columns):
    rows = api.test_pairwise(*cells, by="kind").assign(name=lambda rows: "name of " + rows.gene)
    text = rows[columns].to_csv(sep="\t", index=False, na_rep="NA")
    adjusted = pd.read_table(io.StringIO(cli("adjust", "--no-independent-filtering", input=text).stdout))
    for _, level in adjusted.dropna(subset="pvalue").groupby("kind"):
        np.testing.assert_allclose(level.padj, false_discovery_control(level.pvalue), rtol=1e-5)


def test_a_column_about_the_genes_is_no_level_and_lost_levels_are_named(cli, cells):
    rows = (
        api.test_pairwise(*cells, by="kind")
        .dropna(subset="pvalue")
        .assign(probe=lambda rows: "p" + rows.gene)
    )
    columns = ["gene", "contrast", "probe", "baseMean", "pvalue", "method", "status"]
    text = rows[rows.kind == "T/NK"][columns].to_csv(sep="\t", index=False)
    adjusted = pd.read_table(io.StringIO(cli("adjust", "--no-independent-filtering", input=text).stdout))
    np.testing.assert_allclose(adjusted.padj, false_discovery_control(adjusted.pvalue), rtol=1e-5)
    pooled = cli("adjust", input=rows[["gene", "contrast", "pvalue"]].to_csv(sep="\t", index=False))
    assert "adjusted together" in pooled.stderr


def test_tables_of_different_divisions_are_not_stacked(cells):
    counts, sheet = cells
    with pytest.raises(DataError, match="one at a time"):
        api.adjust(api.test_pairwise(counts, sheet, by="kind"), api.test_pairwise(counts, sheet[:6]))


@pytest.mark.parametrize("strictness", [(), ("--strict",)])
def test_levels_side_by_side_give_the_same_files_and_messages(cli, cells, tmp_path, strictness):
    counts, sheet = cells
    counts = pd.concat([counts, counts[::-1].set_axis(counts.index).add_prefix("other ")], axis=1)
    sheet = pd.concat([sheet, sheet.assign(sample="other " + sheet["sample"], kind="other " + sheet.kind)])
    counts.to_csv(tmp_path / "c.tsv", sep="\t")
    sheet.to_csv(tmp_path / "s.tsv", sep="\t", index=False)
    given, out = (tmp_path / "c.tsv", "-s", tmp_path / "s.tsv", "--by", "kind", *strictness), tmp_path / "out"

    def outcome(threads):
        done = cli("run", *given, "--latent", "-o", out, "--threads", threads)
        return done.exit_code, done.stderr, {path: path.read_bytes() for path in out.rglob("*.*")}

    status, messages, files = outcome(1)
    assert outcome(3) == (status, messages, files)
    assert status == len(strictness) and "--latent" in messages
    if not strictness:
        levels = json.loads(files[out / "run.json"])["levels"]
        # Each level finds no hidden factor, and keeps only its own warning of that.
        assert [len(each["warnings"]) for each in levels.values()] == [1] * 4


def test_run_writes_a_folder_a_level_and_a_page_that_leads_there(cli, cells, tmp_path):
    cells[0].to_csv(tmp_path / "c.tsv", sep="\t")
    cells[1].to_csv(tmp_path / "s.tsv", sep="\t", index=False)
    done = cli(
        "run", tmp_path / "c.tsv", "-s", tmp_path / "s.tsv", "--by", "kind", "-o", out := tmp_path / "out"
    )
    assert done.exit_code == 0 and "Skipped kind 'rare'" in done.stderr
    record, page = json.loads((out / "run.json").read_text()), (out / "report.html").read_text()
    stacked = pd.read_table(out / "pairwise.tsv")
    for kind, level in record["levels"].items():
        assert f'href="{level["folder"]}/report.html"' in page
        own = pd.read_table(out / level["folder"] / "pairwise.tsv")
        assert own["padj"].equals(stacked[stacked.kind == kind]["padj"].reset_index(drop=True))
        assert level["hits"]["pairwise"]["B_vs_A"]["hits"] == (own["padj"] < 0.05).sum() > 5
    assert list(record["skipped"]) == ["rare"] and "rare" in page
    assert (
        cli("export", out / "pairwise.tsv", "--as", "rnk", "--strict", "-o", tmp_path / "lists").exit_code
        == 0
    )
    assert len(list((tmp_path / "lists").iterdir())) == 2
