"""Notes and warnings say what to do, once, and in a form that can be read."""

import logging
import re
import sys

import numpy as np
import pytest

from deseq_mc import api
from deseq_mc.cli.terminal import say
from deseq_mc.errors import listing
from deseq_mc.io.tabular.formats import HDF5_START
from tests.steps.experiments import counts_for, sheet_of


def test_a_long_list_stands_on_lines_of_its_own_and_a_short_one_stays(capsys):
    names = [f"patient {number}, biopsy" for number in range(14)]
    say("run", "note", f"The sheet's rows are {listing(names)}. Choose from {listing('abc')}.")
    first, *middle, last = capsys.readouterr().err.splitlines()
    assert (first, last) == ("deseq-mc run: note: The sheet's rows are", "  Choose from 'a', 'b', 'c'.")
    assert " ".join(line.strip() for line in middle) == f"{listing(names)}."
    assert max(map(len, middle)) < 90


@pytest.mark.parametrize(
    ("levels", "options", "control"),
    [
        (["KO", "WT"], {}, "WT"),
        (["drug", "DMSO", "other"], {}, "DMSO"),
        (["siMYC", "siCtrl"], {}, "siCtrl"),
        (["treated", "untreated"], {}, "untreated"),
        (["control", "treated"], {}, None),
        (["wt_0", "wt_30"], {}, None),
        (["slow", "growth"], {}, None),
        (["KO", "WT"], {"contrast": ("WT", "KO")}, None),
        (["KO", "WT"], {"reference": "WT"}, None),
    ],
)
def test_a_control_that_is_the_numerator_by_default_is_named(levels, options, control, caplog):
    sheet = sheet_of(condition=np.repeat(levels, 2))
    with caplog.at_level(logging.INFO):
        api.test_pairwise(counts_for(sheet, genes=20), sheet, **options)
    assert f"--reference '{control}'" in caplog.text if control else "--reference" not in caplog.text


@pytest.mark.parametrize(("copied", "is_lone"), [(3, True), (2, False)])
def test_the_advice_to_collapse_says_where_one_sample_would_be_left(copied, is_lone, caplog):
    sheet = sheet_of(condition=["start"] * 3 + ["end"] * 3)
    counts = counts_for(sheet)
    counts.iloc[:, :copied] = np.random.default_rng(0).poisson(counts.iloc[:, :1], (len(counts), copied))
    api.normalize(counts, sheet)
    assert "may leave a group with one sample" in caplog.text
    assert ("here it would in 'start'." in caplog.text) == is_lone


@pytest.mark.parametrize(
    ("levels", "options", "counted"),
    [("ab", {}, ["b_vs_a"]), ("abc", {"contrast": ("c", "a")}, ["c_vs_a", "condition"])],
)
def test_run_counts_each_question_once_and_the_asked_one_first(levels, options, counted, caplog):
    sheet = sheet_of(condition=np.repeat(list(levels), 2))
    with caplog.at_level(logging.INFO):
        api.run(counts_for(sheet, genes=20), sheet, **options)
    assert re.findall(r"tests of '(\w+)' have padj", caplog.text) == counted


def test_without_h5py_pseudobulk_says_how_to_get_it(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    (tmp_path / "cells.h5ad").write_bytes(HDF5_START + bytes(100))
    assert "pip install h5py" in cli("pseudobulk", tmp_path / "cells.h5ad", "--group", "donor").stderr
