import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError

IDS = [f"g{number}" for number in range(1200)]
SETS = {f"s{n:02}": IDS[30 * n : 30 * n + 30] for n in range(40)} | {"twin": IDS[:20] + IDS[900:910]}
COLUMNS = "set contrast size direction effect stat pvalue method status group genes".split()  # noqa: SIM905


def counts_of(rng, log2_effects):
    means = rng.lognormal(5, 1, len(IDS)) * 2**log2_effects
    names = [f"x{number}" for number in range(len(means))]
    return pd.DataFrame(rng.negative_binomial(30, 30 / (30 + means)).T, pd.Index(IDS, name="gene"), names)


@pytest.fixture(scope="module")
def fit():
    """In B the first set doubles and the second halves. In C the third doubles."""
    effects = np.zeros((12, len(IDS)))
    effects[4:8, :30], effects[4:8, 30:60], effects[8:, 60:90] = 1, -1, 1
    return api.dispersion(counts_of(np.random.default_rng(0), effects), conditions=list("AAAABBBBCCCC"))


@pytest.fixture(scope="module")
def found(fit):
    return api.adjust(api.enrich(fit, sets=SETS, reference="A"))


@pytest.fixture(scope="module")
def folder(fit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    api.write(fit, folder / "fit.parquet")
    lines = ("\t".join([name, "na", *genes]) + "\n" for name, genes in SETS.items())
    (folder / "sets.gmt").write_text("".join(lines))
    return folder


def hits(frame):
    return frame[frame["padj"] < 0.05].set_index(["contrast", "set"])


def test_the_planted_sets_are_found_with_their_effects_genes_and_groups(found):
    assert list(found.columns) == [*COLUMNS, "padj"]
    rows = hits(found)
    assert rows[["direction", "group"]].T.to_dict("list") == {
        ("B_vs_A", "s00"): ["up", "s00"],
        ("B_vs_A", "s01"): ["down", "s01"],
        ("B_vs_A", "twin"): ["up", "s00"],
        ("C_vs_A", "s02"): ["up", "s02"],
    }
    assert rows["effect"].tolist() == pytest.approx([1, -1, 2 / 3, 1], abs=0.12)
    assert set(IDS[:20]) <= set(rows.loc[("B_vs_A", "twin"), "genes"].split(";")[:21])


def test_the_order_of_genes_and_sets_does_not_matter(fit, found):
    shuffled = api.enrich(
        fit.sample(frac=1, random_state=0), sets=dict(reversed(SETS.items())), reference="A"
    )
    pd.testing.assert_frame_equal(shuffled, found[COLUMNS], rtol=1e-7)


def test_donors_that_differ_in_a_pathway_are_no_finding_and_hide_none_within_them():
    rng, donors = np.random.default_rng(1), np.repeat(np.arange(8), 4)
    effects = np.repeat(rng.normal(0, 0.5, (8, 40)), 30, axis=1)[donors]
    effects[1::2, :30] += 0.2
    counts = counts_of(rng, effects)
    sheet = pd.DataFrame(
        {"arm": np.where(donors < 4, "a", "b"), "visit": ["pre", "post"] * 16, "donor": donors},
        counts.columns,
    )
    options = {"sets": SETS, "design": "~ arm + visit + (1|donor)"}
    assert api.enrich(counts, sheet, factor="arm", **options)["pvalue"].min() > 0.05 / len(SETS)
    within = hits(api.adjust(api.enrich(counts, sheet, factor="visit", **options)))
    assert within["pvalue"].idxmin() == ("post_vs_pre", "s00")


def test_either_way_finds_a_set_whose_changes_cancel():
    effects = np.zeros((8, len(IDS)))
    effects[4:, :30], effects[4:, 30:60] = np.resize([1, -1], 30), -1
    counts, options = (
        counts_of(np.random.default_rng(4), effects),
        {"sets": SETS, "conditions": list("AAAABBBB")},
    )
    assert hits(api.adjust(api.enrich(counts, **options))).loc["B_vs_A"].index.tolist() == ["s01"]
    found = api.adjust(api.enrich(counts, either_way=True, **options))
    rows = hits(found).loc["B_vs_A"]
    assert rows["direction"].to_dict() == {"s00": "mixed", "s01": "down", "twin": "mixed"}
    assert rows["effect"][:2].tolist() == pytest.approx([0.8, 0.8], abs=0.1)
    assert set(rows.loc["s00", "genes"].split(";")) <= set(IDS[:30])
    assert set(found.query("effect < 0")["direction"]) == {"none"}
    whole = api.run(counts, sets_either_way=True, **options)["sets"]
    assert whole["padj"].tolist() == pytest.approx(found["padj"].tolist())


def test_ora_is_the_hypergeometric_test_against_the_tested_genes():
    rng = np.random.default_rng(2)
    padj = np.where(rng.random(1200) < 0.2, np.nan, rng.random(1200) ** 3)
    theirs = pd.DataFrame({"log2FoldChange": rng.normal(size=1200), "padj": padj}, IDS)
    tested = theirs.dropna()
    for direction, chosen in ((None, tested), ("up", tested[tested["log2FoldChange"] > 0])):
        listed = chosen.index[chosen["padj"] < 0.05]
        rows = api.enrich(theirs, sets=SETS, method="ora", direction=direction)
        sizes, inside = (
            [len(each.intersection(genes)) for genes in SETS.values()] for each in (tested.index, listed)
        )
        assert (rows["size"].tolist(), rows["stat"].tolist()) == (sizes, inside)
        expected = hypergeom.sf(np.array(inside) - 1, len(tested), len(listed), sizes)
        assert rows["pvalue"].tolist() == pytest.approx(expected, rel=1e-9)
        assert rows["genes"][0].split(";") == list(
            tested["padj"][listed.intersection(IDS[:30])].sort_values().index
        )


def test_ora_takes_the_patterns_of_several_conditions_and_a_list(fit):
    multi = api.adjust(api.test_multi(fit, method="moderated"))
    rows = hits(api.adjust(api.enrich(multi, sets=SETS, method="ora")))
    assert rows.loc["condition"].index.tolist() == ["s00", "s01", "s02", "twin"]
    assert rows.loc["condition: high in A, C"].index.tolist() == ["s01"]
    assert rows.loc["condition: high in C"].index.tolist() == ["s02"]
    listed = api.enrich(fit, sets=SETS, method="ora", hits=IDS[28:33]).set_index("set")
    assert listed.loc["s01", "pvalue"] == pytest.approx(hypergeom.sf(2, 1200, 5, 30))


def test_what_cannot_be_tested_is_refused(fit, found):
    results = api.adjust(api.test_pairwise(fit, contrast=("B", "A")))
    unreplicated = api.dispersion(
        pd.DataFrame({"a": range(1200), "b": range(5, 1205)}, IDS), conditions=["A", "B"], value=0.1
    )
    for table, options, message in [
        (results, {}, "needs the counts"),
        (fit, {"method": "ora"}, "needs adjusted results"),
        (results.drop(columns="padj"), {"method": "ora"}, "Run `deseq-mc adjust`"),
        (api.filter(results), {"method": "ora"}, "needs every tested gene"),
        (found, {"method": "ora"}, "results of gene sets"),
        (fit, {"padj": 0.1}, "--padj applies to --method ora"),
        (results, {"method": "ora", "either_way": True}, "Leave out --either-way"),
        (fit, {"min_size": 31}, "they have 30 to 30"),
        (unreplicated, {}, "no replicates"),
    ]:
        with pytest.raises((DataError, UsageError), match=message):
            api.enrich(table, sets=SETS, **options)
    with pytest.raises(DataError, match="each kind by itself"):
        api.adjust(found, results, replace=True)


@pytest.mark.parametrize("form", ["tsv", "csv", "parquet"])
def test_the_table_goes_down_the_pipe(cli, folder, found, form):
    def piped(*arguments, input=None):
        done = cli(*arguments, "--format", form, input=input)
        assert done.exit_code == 0, done.stderr
        return done.stdout_bytes

    tested = piped("enrich", folder / "fit.parquet", "--sets", folder / "sets.gmt", "--reference", "A")
    (path := folder / f"sets.{form}").write_bytes(piped("adjust", input=tested))
    pd.testing.assert_frame_equal(api.read(path), found)
    for options, expected in [
        (["--per-group"], ["s00", "s01", "s02"]),
        (["--direction", "down", "--padj", "0.05"], ["s01"]),
        (["--lfc", "0.85"], ["s00", "s01", "s02"]),
    ]:
        assert (
            pd.read_csv(io.StringIO(cli("filter", path, *options).stdout), sep="\t")["set"].tolist()
            == expected
        )
    genes = cli("export", path, "--as", "genes", "--contrast", "B_vs_A", "--list", "down").stdout
    assert sorted(genes.split()) == sorted(IDS[30:60])
    book = io.BytesIO(cli("export", path, "--as", "xlsx").stdout_bytes)
    assert pd.read_excel(book, "C_vs_A", engine="calamine")["set"][0] == "s02"
    assert "holds gene sets" in cli("export", path, "--as", "rnk", "--contrast", "B_vs_A").stderr
    assert "41 sets" in cli("info", path).stdout


def test_run_names_the_genes_and_tests_sets_of_symbols(cli, folder, found, tmp_path):
    gtf, gmt, out = tmp_path / "genes.gtf", tmp_path / "symbols.gmt", tmp_path / "out"
    lines = (f'I\tsim\tgene\t1\t9\t.\t+\t.\tgene_id "{gene}"; gene_name "N{gene[1:]}";\n' for gene in IDS)
    gtf.write_text("".join(lines))
    gmt.write_text((folder / "sets.gmt").read_text().replace("\tg", "\tN"))
    arguments = "run", folder / "fit.parquet", "--reference", "A", "--multi-method", "moderated", "-o", out
    assert "--gtf" in cli(*arguments, "--sets", gmt).stderr
    assert not out.exists()
    assert cli(*arguments, "--sets", gmt, "--gtf", gtf, "--scope", "staged").exit_code == 0
    named = found.assign(genes=found["genes"].str.replace("g", "N"), gene_ids=found["genes"])
    pd.testing.assert_frame_equal(api.read(out / "sets.tsv"), named[[*COLUMNS, "gene_ids", "padj"]])
    assert api.read(out / "pairwise.tsv")["gene_name"][0] == "N0"
    assert json.loads((out / "run.json").read_text())["inputs"]["sets"]["path"] == str(gmt)


def test_each_level_of_by_is_an_analysis_and_a_family_of_its_own(cli, folder, tmp_path):
    effects = np.zeros((12, len(IDS)))
    effects[1:6:2, :30], effects[7::2, :30] = 1, -1
    counts = counts_of(np.random.default_rng(3), effects)
    sheet = pd.DataFrame(
        {"condition": ["A", "B"] * 6, "size": np.repeat(["big", "small"], 6)}, counts.columns
    )
    api.write(api.enrich(counts, sheet, sets=SETS, by="size"), tmp_path / "by.tsv")
    cli("adjust", tmp_path / "by.tsv", "-o", tmp_path / "adjusted.tsv")
    stacked = api.read(tmp_path / "adjusted.tsv")
    alone = api.run(counts.iloc[:, 6:], sheet[6:], sets=folder / "sets.gmt")["sets"]
    assert stacked["padj"][len(SETS) :].tolist() == pytest.approx(alone["padj"].tolist())
    assert api.filter(stacked, per_group=True)["direction"].tolist() == ["up", "down"]
