"""On generated experiments, the audit finds the replicated unit, and the design that it prints is right."""

import logging
import re

import numpy as np
import pytest

from deseq_mc import api
from deseq_mc.errors import DataError
from deseq_mc.model.design.confounding import first_sound, formulas_for_column
from deseq_mc.model.design.formula import parse_formula
from deseq_mc.model.design.resolved import resolved
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from tests.steps.experiments import counts_for, sheet_of


def nested(unit, visit, rng):
    """Donors with labels of their own, and perhaps a random term that is spent on batches."""
    batch = rng.permutation(len(unit)) % 4
    columns = {"group": unit % 2, "donor": [f"d{each}" for each in unit], "visit": visit, "batch": batch}
    return columns, ["group", "visit + group", "visit * group", "visit + group + (1|batch)"], ["batch"]


def renumbered(unit, visit, rng):
    columns = {"group": unit % 2, "mouse": unit // 2, "visit": visit}
    return columns, ["group", "mouse + group", "group + (1|mouse)", "mouse + visit + group"], []


def renumbered_in_cells(unit, visit, rng):
    columns = {"group": unit % 2, "sex": unit // 2 % 2, "animal": unit // 4}
    return columns, ["sex + group", "sex * group", "animal + sex + group"], ["sex"]


def crossover(unit, visit, rng):
    names = np.array(["ada", "bo", "cy", "di", "ed", "flo", "gus", "hal"])[unit // 2]
    columns = {"who": names, "period": unit % 2, "time": visit, "group": (unit // 2 + unit) % 2}
    return columns, ["who + period + time + group", "period + time + group + (1|who)"], ["who", "period"]


def batches_of_donors(unit, visit, rng):
    """Each donor's samples were extracted together, in batches that hold both groups."""
    columns = {"group": unit % 2, "individual": unit, "visit": visit, "extraction": unit // 4}
    return columns, ["visit * group + (1|extraction)", "extraction + visit + group"], ["extraction"]


def cages(unit, visit, rng):
    """The mice are known, and the cages are what was treated."""
    columns = {"group": unit % 2, "cage": unit, "mouse": 2 * unit + (visit > 1), "visit": visit % 2}
    return columns, ["visit + group + (1|mouse)", "visit + group"], ["mouse"]


def experiment(layout, seed):
    """Return counts in which nothing follows `group`, their sheet, and the designs that miss the unit."""
    rng = np.random.default_rng(seed)
    size = 4 if layout is cages else rng.choice([2, 3])
    unit, visit = np.divmod(np.arange(size * rng.choice([12, 16])), size)
    columns, designs, others = layout(unit, visit, rng)
    sheet = sheet_of(**{name: columns[name] for name in rng.permutation(list(columns))})
    counts = counts_for(sheet.assign(unit=unit), seed=seed, unit=0.25, **dict.fromkeys(others, 0.2))
    return counts, sheet.sample(frac=1, random_state=seed), designs


def advised(message):
    return re.search(r"--design '([^']+)'", message)[1]


def check_advice(layout, seed, caplog):
    counts, sheet, designs = experiment(layout, seed)
    right = {}
    for design in designs:
        with pytest.raises(DataError, match="are alike") as stop:
            api.dispersion(counts, sheet, design=design)
        old, new = (parse_formula(text, str) for text in (design, advised(str(stop.value))))
        assert all(map(new.has, old.terms))
        assert layout is cages or set(old.subject) <= set(new.variables)
        api.dispersion(
            counts[:60], sheet, design=design, ignore=re.findall(r"--ignore '(\w+)'", str(stop.value))
        )
        right[str(new)] = design
    caplog.clear()
    for design in right:
        assert np.mean(api.test_pairwise(counts, sheet, design=design)["pvalue"] < 0.05) < 0.1, design
    assert "--ignore" not in caplog.text


@pytest.mark.parametrize(
    "layout", [nested, renumbered, renumbered_in_cells, crossover, batches_of_donors, cages]
)
@pytest.mark.parametrize("seed", [0, 1])
def test_the_advice_keeps_every_term_passes_the_audit_and_holds_the_level(layout, seed, caplog):
    check_advice(layout, seed, caplog)


def test_a_batch_of_subjects_is_added_and_the_subjects_stay(caplog):
    counts, sheet, _ = experiment(batches_of_donors, 1)
    api.dispersion(counts[:60], sheet, design="~ visit * group + (1|individual)")
    assert advised(caplog.text) == "~ extraction + visit + group + visit:group + (1|individual)"


def test_a_refusal_of_fixed_subjects_keeps_the_random_batch():
    counts, sheet, _ = experiment(nested, 1)
    with pytest.raises(DataError) as stop:
        api.dispersion(counts, sheet, design="~ donor + group + (1|batch)")
    assert advised(str(stop.value)) == "~ batch + group + (1|donor)"


def test_one_factor_that_joins_groups_and_visits_keeps_all_its_contrasts():
    counts, sheet, _ = experiment(nested, 1)
    joined = sheet.assign(
        condition=[f"g{g}v{v}" for g, v in zip(sheet["group"], sheet["visit"], strict=True)]
    )
    with pytest.raises(DataError, match=r"condition \+ \(1\|donor\)'"):
        api.dispersion(counts, joined[["sample", "condition", "donor"]])


def test_two_needed_groupings_get_no_design_that_drops_one():
    unit = np.arange(48) // 2
    sheet = sheet_of(group=unit // 12, donor=unit // 2, visit=unit % 2, library=unit)
    counts, design = counts_for(sheet, genes=100, donor=0.2, library=0.3), "~ visit * group + (1|donor)"
    with pytest.raises(DataError, match=r"No design.*--collapse") as stop:
        api.dispersion(counts, sheet, design=design)
    assert "--design" not in str(stop.value)
    api.dispersion(counts, sheet, design=design, collapse="library")


@pytest.mark.parametrize("name", ["time", "organ"])
def test_factors_that_interact_are_no_unit(name, caplog):
    sheet = sheet_of(**{name: np.repeat(["w", "x", "y", "z"], 6), "group": list("aaabbb") * 4})
    counts = counts_for(sheet.assign(cell=np.arange(24) // 3), genes=100, cell=0.4)
    api.dispersion(counts, sheet, design=f"~ {name} + group")
    assert "--ignore" not in caplog.text


def test_counts_without_their_batch_effect_are_stopped_and_raw_ones_pass(caplog):
    sheet = sheet_of(condition=list("aaaaaabbbbbb"), prep=list("xxxxxyxyyyyy"))
    raw = counts_for(sheet, genes=100, prep=0.3)
    model = np.column_stack([np.ones(12), sheet["condition"] == "b", sheet["prep"] == "y"])
    shifts = np.linalg.lstsq(model, np.log(raw.T))[0][2]
    corrected = (raw / np.exp(np.outer(shifts, model[:, 2]))).round()
    for design in ("~ prep + condition", "~ condition"):
        with pytest.raises(DataError, match="corrected for 'prep'") as stop:
            api.dispersion(corrected, sheet, design=design)
    with caplog.at_level(logging.INFO):
        api.dispersion(raw, sheet, design=advised(str(stop.value)))
        assert "--ignore" not in caplog.text
        api.dispersion(corrected, sheet, ignore="prep")
        assert "all the same" in caplog.text


def test_a_column_that_explains_little_beside_a_huge_one_was_not_corrected(caplog):
    sheet = sheet_of(condition=list("aaaabbbb"), tissue=list("wxyzwxyz"), side=list("lrlrrlrl"))
    api.dispersion(counts_for(sheet, genes=100, tissue=1.0), sheet)
    assert advised(caplog.text) == "~ tissue + condition"


def test_ignoring_the_cages_covers_mice_that_share_nothing_else(caplog):
    mouse = np.arange(24) // 2
    sheet = sheet_of(group=mouse // 6, cage=mouse // 2, mouse=mouse)
    api.dispersion(counts_for(sheet, genes=100, cage=0.3), sheet, design="~ group", ignore="cage")
    assert "are alike" not in caplog.text


def test_a_batch_that_would_hide_the_effect_at_one_time_is_no_plain_term():
    columns = {"time": "0000000011111111", "group": "aaaabbbbaaaabbbb", "prep": "wwxxwwxxyyyyzzzz"}
    sheet = SampleSheet(tuple(map(str, range(16))), {name: tuple(each) for name, each in columns.items()})
    design = resolved(Experiment(sheet, "~ time * group"))
    mended = first_sound(design, formulas_for_column(design, "prep", is_measurement=False), ("prep",))
    assert mended.formula == "~ time + group + time:group + (1|prep)"
