from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError
from deseq_mc.io.frames import sets_from
from deseq_mc.io.inputs.ontology import read_ontology
from deseq_mc.steps.enrich.matching import matched_sets
from deseq_mc.steps.options.testing import SetOptions

OBO = r"""format-version: 1.2
data-version: releases/2024-01-17
default-namespace: biological_process

[Term]
id: GO:1
name: growth
def: "Says is_a: GO:4." [PMID:1]

[Term]
id: GO:2
name: 5\'-end growth, fast ! a comment
alt_id: GO:20
is_a: GO:1 ! growth
relationship: regulates GO:4 ! binding

[Term]
id: GO:3
name: a step of it
relationship: part_of GO:2 {source="x"} ! growth
relationship: has_part GO:4
intersection_of: part_of GO:4

[Term]
id: GO:4
name: binding
namespace: molecular_function

[Term]
id: GO:5
is_obsolete: true
replaced_by: GO:6

[Term]
id: GO:6
is_obsolete: true
replaced_by: GO:3

[Term]
id: GO:7
is_obsolete: true
consider: GO:4

[Typedef]
id: part_of
name: part of
is_a: overlaps
"""
TERMS = ["GO:1", "GO:2", "GO:20", "GO:3", "GO:5", "GO:4", "GO:7", "GO:99"]


@pytest.fixture
def obo(tmp_path):
    (tmp_path / "go.obo").write_text(OBO)
    return tmp_path / "go.obo"


def passed_up(terms, obo, **options):
    """Gene number n has the nth term."""
    genes = [f"g{number}" for number in range(len(terms))]
    given = sets_from(pd.DataFrame({"gene": genes, "term": terms}))
    sets = matched_sets(
        pa.table({"gene": genes}), SetOptions(sets=given, ontology=read_ontology(obo), **options)
    )
    assert sets.members.max() == 1
    rows = zip(sets.names.to_pylist(), sets.members.toarray(), strict=True)
    return {tuple(names.values()): row.nonzero()[0].tolist() for names, row in rows}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_genes_pass_up_is_a_and_part_of_and_old_ids_are_followed(obo, end, caplog):
    obo.write_bytes(OBO.replace("\n", end).encode())
    assert passed_up(TERMS, obo) == {
        ("GO:1", "growth", "biological_process"): [0, 1, 2, 3, 4],
        ("GO:2", "5'-end growth, fast", "biological_process"): [1, 2, 3, 4],
        ("GO:3", "a step of it", "biological_process"): [3, 4],
        ("GO:4", "binding", "molecular_function"): [5],
        ("GO:99", "", ""): [7],
    }
    assert "lacks 1 of the 8 terms ('GO:99')" in caplog.text


def test_a_namespace_keeps_its_branch_and_an_id_is_found_in_a_name(obo):
    assert [key[0] for key in passed_up(TERMS, obo, namespace="MF")] == ["GO:4"]
    assert len(passed_up(TERMS, obo, namespace=["mf", "biological_process"])) == 4
    assert [key[0] for key in passed_up(["Fast growth (GO:2)"], obo)] == ["GO:1", "GO:2"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40, deadline=None)
@given(st.lists(st.sets(st.integers(0, 19), max_size=2), min_size=20, max_size=20))
def test_any_links_even_in_circles_give_the_terms_that_a_walk_reaches(tmp_path, parents):
    stanzas = (
        f"[Term]\nid: X:{n}\n" + "".join(f"is_a: X:{p}\n" for p in each) for n, each in enumerate(parents)
    )
    (tmp_path / "x.obo").write_text("".join(stanzas))
    expected = {}
    for gene in range(5):
        reached = [gene]
        for term in reached:
            reached += parents[term] - set(reached)
            expected.setdefault((f"X:{term}", "", ""), []).append(gene)
    assert passed_up([f"X:{n}" for n in range(5)], tmp_path / "x.obo") == expected


def test_what_does_not_fit_is_refused(obo):
    with pytest.raises(UsageError, match=r"no 'CC'.*'molecular_function'"):
        passed_up(TERMS, obo, namespace="CC")
    with pytest.raises(DataError, match="None of the sets"):
        passed_up(["map00010"], obo)
    with pytest.raises(UsageError, match="needs --ontology"):
        SetOptions(sets="x", namespace="BP")
    with pytest.raises(UsageError, match="with --sets"):
        api.run(pd.DataFrame(), ontology=obo)
    for text, message in [
        ("gene\tterm\n", "no OBO file"),
        (OBO.replace("id: GO:1\n", "id: GO:8\n"), "lacks the term GO:1"),
    ]:
        obo.write_text(text)
        with pytest.raises(DataError, match=message):
            read_ontology(obo)


def test_run_tests_the_wider_terms_by_name_and_warns_without_them(cli, obo, tmp_path):
    rng, genes = np.random.default_rng(0), [f"g{number}" for number in range(300)]
    means = rng.lognormal(5, 1, (300, 1)) * np.where(np.outer(np.arange(300) < 16, np.arange(8) >= 4), 3, 1)
    pd.DataFrame(rng.poisson(means), genes, list("abcdefgh")).to_csv(tmp_path / "counts.csv")
    pairs = zip(genes, ["GO:20", "GO:3"] * 8 + ["GO:4"] * 30, strict=False)
    (tmp_path / "terms.tsv").write_text("".join(f"{gene}\t{term}\n" for gene, term in pairs))
    given = tmp_path / "counts.csv", "--conditions", "A,A,A,A,B,B,B,B", "--sets", tmp_path / "terms.tsv"
    assert "go-basic.obo" in cli("enrich", *given).stderr
    done = cli("run", *given, "--ontology", obo, "--namespace", "BP", "-o", tmp_path / "out")
    assert "go-basic.obo" not in done.stderr
    rows = api.read(tmp_path / "out/sets.tsv").query("padj < 0.05")
    assert rows[["set", "namespace", "size"]].to_numpy().tolist() == [
        [term, "biological_process", 16] for term in ("GO:1", "GO:2")
    ]
    assert rows["description"][0] == "growth"


def test_the_coral_study_finds_what_was_simulated():
    folder = Path(__file__).parents[2] / "testdata/coral"
    fit = api.dispersion(folder / "counts.tsv", folder / "samples.tsv", design="~ colony + treatment")

    def found(**options):
        tested = api.enrich(fit, sets=folder / "interproscan.tsv", **options)
        return api.filter(api.adjust(tested), per_group=True)

    one_way = {"protein folding": "up", "calcium ion transport": "down", "response to oxidative stress": "up"}
    assert len(found()) == 1
    for either_way, expected in [(False, one_way), (True, one_way | {"innate immune response": "mixed"})]:
        rows = found(ontology=folder / "ontology.obo", namespace="BP", either_way=either_way)
        assert dict(zip(rows["description"], rows["direction"], strict=True)) == expected
