"""`check`, and the comparison with `--latent` that `run` always makes."""

import json
import logging
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.checks import LatentComparison
from deseq_mc.model.design.resolved import resolved
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.samples.influence import noisy_units
from deseq_mc.stats.shuffles import count_shuffles, draw_shuffles
from deseq_mc.steps.check import trust
from deseq_mc.steps.check.shuffling import scheme_of
from deseq_mc.steps.options.testing import PairwiseOptions
from deseq_mc.steps.testing.questions import contrasts_of

GENES, CHANGED = 400, 50


def experiment(size=4, effect=2.0, lean=0.0, strength=0.0, factor=None):
    """The first genes change. All follow one hidden factor, which is higher in B by `lean`."""
    rng, is_b = np.random.default_rng(0), np.repeat([0, 1], size)
    factor = np.tile(np.linspace(-1, 1, size), 2) + lean * is_b if factor is None else factor
    changes = np.r_[np.tile([-effect, effect], CHANGED // 2), np.zeros(GENES - CHANGED)]
    logs = np.outer(factor, rng.normal(0, strength, GENES)) + np.outer(is_b, changes) * np.log(2)
    counts = rng.poisson(np.exp(logs + rng.uniform(4, 7, GENES)) * rng.gamma(50, 0.02, logs.shape))
    names = [f"s{n}" for n in range(2 * size)]
    sheet = pd.DataFrame({"sample": names, "condition": np.where(is_b, "B", "A")})
    return pd.DataFrame(counts.T, [f"g{n}" for n in range(GENES)], names), sheet


def piped(counts, sheet, **options):
    return api.adjust(api.test_pairwise(counts, sheet, **options))


def checks_of(counts, sheet, **options):
    return api.check(counts, sheet, **{"shuffles": 0} | options).attrs["checks"]["B_vs_A"]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1)), min_size=1, max_size=5))
def test_the_shuffles_are_all_other_labellings_within_the_blocks(units):
    labels, blocks = np.array(units).T
    orders = (list(order) for order in permutations(range(len(units))))
    expected = {tuple(labels[order]) for order in orders if (blocks[order] == blocks).all()} - {tuple(labels)}
    drawn = draw_shuffles(labels, blocks, 200, np.random.default_rng(0))
    assert sorted(map(tuple, drawn)) == sorted(expected) and count_shuffles(labels, blocks) == len(expected)


@pytest.mark.parametrize(
    ("formula", "columns", "options", "possible", "words"),
    [
        ("~ c", {"c": "AAABBB"}, {}, 9, "among the samples"),
        ("~ c", {"c": "AAABBB"}, {"alternative": "greater"}, 19, "among the samples"),
        ("~ c", {"c": "AABBBCCC"}, {}, 9, "among the samples"),
        ("~ pair + c", {"c": "AAAABBBB", "pair": "wxyzwxyz"}, {}, 7, "within each pair"),
        ("~ lab + c", {"c": "AABBAABB", "lab": "xxxxyyyy"}, {}, 17, "within each lab"),
        ("~ c + (1|d)", {"c": "AAAAAABBBBBB", "d": "uuvvwwxxyyzz"}, {}, 9, "among whole subjects (d)"),
        ("~ c + (1|d)", {"c": "ABABABAB", "d": "wwxxyyzz"}, {}, 7, "within each d"),
        ("~ d + t + c", {"c": "ABBAABBA", "d": "wwxxyyzz", "t": "pqpqpqpq"}, {}, 7, "within each d"),
        ("~ g * c", {"c": "AABBAABB", "g": "xxxxyyyy"}, {"within": {"g": "y"}}, 2, "among the samples"),
        (
            "~ g * c + (1|d)",
            {"c": "ABABABAB", "g": "xxxxyyyy", "d": "ppqqrrss"},
            {"interaction": ("g", "y", "x")},
            2,
            "among whole subjects (d)",
        ),
    ],
)
def test_labels_are_shuffled_as_the_design_allows(formula, columns, options, possible, words):
    names = tuple(map(str, range(len(columns["c"]))))
    design = resolved(
        Experiment(SampleSheet(names, {key: tuple(each) for key, each in columns.items()}), formula)
    )
    contrast = contrasts_of(design, PairwiseOptions(**options), 1)[0]
    scheme = scheme_of(design, contrast, "alternative" not in options)
    assert (scheme.possible, scheme.words) == (possible, words)


def test_every_number_is_that_of_the_pipe_on_the_changed_data():
    counts, sheet = experiment(3, lean=2, strength=0.3)
    sheet = sheet.assign(depth=1.0).iloc[[0, 3, 1, 4, 2, 5]]  # Without its first row, B comes first.

    def hits(own):
        return piped(api.normalize(counts, own, size_factors="depth"), None, reference="A")["padj"] < 0.05

    normalized = api.normalize(counts, sheet, size_factors="depth")
    checked = api.check(normalized)
    found, plain, latent = (
        checked.attrs["checks"]["B_vs_A"],
        piped(normalized, None),
        piped(normalized, None, latent=True),
    )
    pd.testing.assert_frame_equal(checked.iloc[:, :-2], plain)
    np.testing.assert_array_equal(checked["padjLatent"], latent["padj"])
    assert (
        found["hits"] > found["hits_with_latent"] == np.sum((plain["padj"] < 0.05) & (latent["padj"] < 0.05))
    )

    without = {name: hits(sheet[sheet["sample"] != name]) for name in sheet["sample"]}
    assert found["hits_without"] == {name: each.sum() for name, each in without.items()}
    np.testing.assert_allclose(checked["leaveOneOut"], np.mean([*without.values()], axis=0))

    splits = {("A", *rest) for rest in permutations("AABBB")} - {tuple(sheet["condition"])}
    shuffled = [hits(sheet.assign(condition=labels)).sum() for labels in splits]
    assert sorted(found["shuffled_hits"]) == sorted(shuffled)
    assert found["shuffle_pvalue"] == (1 + sum(each >= found["hits"] for each in shuffled)) / 10
    assert "too few shuffles" in " ".join(found["sentences"])


def test_a_sound_list_passes_and_the_seed_decides_the_shuffles():
    counts, sheet = experiment(5, effect=3)
    found = checks_of(counts, sheet, shuffles=19)
    assert (found["shuffle_pvalue"], found["influential"]) == (0.05, [])
    assert found["sentences"][-1] == "The list passes all three checks."
    labels, blocks = np.repeat([0, 1], 5), np.zeros(10, dtype=int)
    first, again, other = (
        draw_shuffles(labels, blocks, 5, np.random.default_rng(seed)) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("design", ["~ condition", "~ condition + (1|donor)"])
def test_a_mislabelled_sample_or_subject_is_named(design):
    counts, sheet = experiment(8 if "donor" in design else 5)
    wrong = ["s0", "s1"] if "donor" in design else ["s1"]
    sheet.loc[sheet["sample"].isin(wrong), "condition"] = "B"
    sheet = sheet.assign(donor=sheet.index // 2) if "donor" in design else sheet
    found = checks_of(counts, sheet, design=design, reference="A")
    assert found["influential"] == wrong and found["hits_without"]["s1"] > found["hits"]
    assert "a hidden batch looks the same" in found["sentences"][-1]


@pytest.mark.parametrize("design", ["~ condition", "~ donor + condition", "~ condition + (1|donor)"])
def test_a_noisy_sample_is_named_and_its_partner_is_not(design):
    counts, sheet = experiment(6)
    rng = np.random.default_rng(1)
    if "donor" in design:
        counts[:] = rng.binomial(counts, np.tile(rng.uniform(0.3, 1, (GENES, 6)), 2))
        sheet["donor"] = list("abcdef") * 2
    counts["s7"] = rng.poisson(counts["s7"] * rng.lognormal(0, 0.4, GENES))
    found = checks_of(counts, sheet, design=design)
    assert found["influential"] == ["s7"] and "'s7' is far noisier" in found["sentences"][2]


@pytest.mark.parametrize(
    ("variances", "is_named"),
    [
        ([1, 1, 1, 1, 1, 1, 1, 1, 1, 2.7], True),
        ([1, 1, 1, 1, 1, 1, 1, 1, 1, 1.6], False),
        ([0.5, 1.5, 1, 0.6, 1.4, 0.5, 1.5, 0.6, 1.4, 3], False),
        ([0.5, 1.5, 1, 0.6, 1.4, 0.5, 1.5, 0.6, 1.4, 5], True),
        ([0.5, 1.5, 1, 0.6, 1.4, 4.8], False),
    ],
)
def test_how_noisy_a_sample_must_be_depends_on_the_others(variances, is_named):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], len(variances) // 2)
    counts = rng.poisson(
        1e5 * np.exp(0.2 * np.sqrt(variances)[:, None] * rng.normal(size=(len(groups), 3000)))
    )
    data = Observations(counts.astype(float), np.ones((len(groups), 1)))
    assert noisy_units(data, LinearModel.of_groups(groups), groups).tolist() == [False] * (
        len(groups) - 1
    ) + [is_named]


def test_a_sound_sample_on_the_far_side_of_a_hidden_factor_is_not_named():
    found = checks_of(*experiment(effect=0, strength=0.15, factor=np.array([-1, 0, 1, 3, 1, 2, 2, 3])))
    assert found["hits_without"]["s3"] > found["hits"] + 20 and found["influential"] == []


def test_a_subject_that_is_noisy_as_a_whole_is_named():
    counts, sheet = experiment(10)
    noise = np.random.default_rng(1).lognormal(0, 0.4, (GENES, 1))
    counts[["s4", "s5"]] = np.rint(counts[["s4", "s5"]] * noise).astype(int)
    found = checks_of(counts, sheet.assign(donor=sheet.index // 2), design="~ condition + (1|donor)")
    assert found["influential"] == ["s4", "s5"]


def test_a_sample_that_the_list_suffers_from_or_hangs_on_is_named():
    factor = np.array([-1, 0, 1, 3.5, -1, 0, 1, 0])
    assert "suffers from 's3'" in checks_of(*experiment(4, 1.1, strength=0.3, factor=factor))["sentences"][2]
    dose = np.array([0, 0.1, 0.2, 0.3, 0.1, 0.2, 0.3, 4])
    counts, sheet = experiment(effect=0)
    counts.iloc[:CHANGED, 7] = np.rint(counts.iloc[:CHANGED, 7] * np.tile([0.4, 2.5], CHANGED // 2)).astype(
        int
    )
    found = api.check(counts, sheet[["sample"]].assign(dose=dose), numeric="dose", shuffles=0).attrs["checks"]
    assert "hangs on 's7'" in found["dose"]["sentences"][2]


@pytest.mark.parametrize(
    ("plain", "standing", "latent", "is_flagged", "is_advised"),
    [
        (100, 82, 82, True, False),
        (100, 85, 108, False, False),
        (3, 2, 7, False, False),
        (100, 100, 112, False, True),
    ],
)
def test_a_few_hits_that_go_or_come_are_no_news(plain, standing, latent, is_flagged, is_advised):
    comparison = LatentComparison(False, plain, latent, standing)
    assert (comparison.is_flagged, bool(comparison.advice)) == (is_flagged, is_advised)


def test_a_large_cohort_keeps_to_its_budget_and_still_finds_the_sample(monkeypatch):
    monkeypatch.setattr(trust, "BUDGET", 1)
    monkeypatch.setattr(trust, "FEWEST_OMISSIONS", 3)
    counts, sheet = experiment(15)
    sheet.loc[11, "condition"] = "B"
    found = checks_of(counts, sheet)
    assert found["influential"] == ["s11"] and len(found["hits_without"]) == 3
    assert "only the 3 of 30" in " ".join(found["sentences"])


@pytest.mark.parametrize(
    ("options", "is_flagged", "is_advised"),
    [
        ({"effect": 0, "lean": 2.5, "strength": 0.3}, True, False),
        ({"effect": 0.8, "strength": 0.5}, False, True),
        ({"effect": 4, "strength": 0.2}, False, False),
    ],
)
def test_run_flags_a_list_that_rests_on_a_factor_and_advises_only_a_gain(
    options, is_flagged, is_advised, caplog
):
    caplog.set_level(logging.INFO, "deseq_mc")
    counts, sheet = experiment(**options)
    found = api.run(counts, sheet)["pairwise"].attrs["checks"]["B_vs_A"]
    assert ("a batch or the biology itself" in caplog.text, "--latent" in caplog.text) == (
        is_flagged,
        is_advised,
    )
    plain, latent = (piped(counts, sheet, latent=on)["padj"] < 0.05 for on in (False, True))
    assert (found["hits"], found["hits_with_latent"]) == (plain.sum(), (plain & latent).sum())


@pytest.mark.parametrize("step", [api.test_pairwise, api.test_multi, api.run])
def test_latent_warns_of_the_hits_that_it_costs(step, caplog):
    counts, sheet = experiment(effect=0, lean=2.5, strength=0.3)
    plain = np.sum(
        api.adjust((api.test_multi if step is api.test_multi else api.test_pairwise)(counts, sheet))["padj"]
        < 0.05
    )
    step(counts, sheet, latent=True)
    assert (
        f"with --latent and {plain} hits without it" in caplog.text
        and "a batch or the biology" in caplog.text
    )


def test_what_cannot_be_done_is_said():
    counts, sheet = experiment(2)
    found = checks_of(counts[-100:], sheet[1:], shuffles=None)
    assert found["hits_with_latent"] is None and found["hits_without"] == {}
    said = " ".join(found["sentences"])
    assert "needs 200 genes" in said and "No sample could be left out" in said and "too few shuffles" in said
    assert "as it was published" in checks_of(counts, sheet, method="wald")["sentences"][0]
    with pytest.raises(DataError, match="no replicates"):
        api.check(counts, sheet[1:3])
    with pytest.raises(UsageError, match="belongs to --check"):
        api.run(counts, sheet, shuffles=5)


def test_the_command_and_run_agree_by_level(cli, tmp_path):
    counts, sheet = experiment()
    counts.rename_axis("gene").to_csv(tmp_path / "counts.tsv", sep="\t")
    sheet.assign(organ=list("xxyyxxyy")).to_csv(tmp_path / "samples.tsv", sep="\t", index=False)
    given = tmp_path / "counts.tsv", "-s", tmp_path / "samples.tsv", "--by", "organ", "--seed", 3
    table = cli("check", *given, "--summary", tmp_path / "check.json").stdout
    assert cli("run", *given, "--check", "-o", tmp_path).exit_code == 0
    assert (tmp_path / "check.tsv").read_text() == table
    summary = json.loads((tmp_path / "check.json").read_text())
    assert json.loads((tmp_path / "run.json").read_text())["checks"] == summary
    assert list(summary) == ["x:B_vs_A", "y:B_vs_A"] and len(summary["x:B_vs_A"]["shuffled_hits"]) == 2
    assert cli("check", *given, "--summary", "-").exit_code == 2
