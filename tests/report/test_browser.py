"""The gene table, driven in headless Chromium by `drive.js`, which is added to the page."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="The browser test needs Chromium on the PATH.")

DRIVER = f"<script>{Path(__file__).with_name('drive.js').read_text()}</script>"


@pytest.fixture(scope="module")
def seen(awkward, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    (folder / "report.html").write_text(awkward[1].replace("</body>", DRIVER + "</body>"), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --virtual-time-budget=60000 --dump-dom"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    arguments = [*flags.split(), f"--user-data-dir={folder / 'profile'}", (folder / "report.html").as_uri()]
    done = subprocess.run(
        [CHROMIUM, *arguments], capture_output=True, encoding="utf-8", timeout=120, check=True
    )
    seen = json.loads(html.unescape(re.search('<pre id="seen">(.*)</pre>', done.stdout, re.S)[1]))
    assert "error" not in seen
    return seen


def column(rows, place):
    return [float(row[place].replace(",", "")) for row in rows]


def test_the_table_opens_with_the_best_genes_and_their_numbers(seen, awkward):
    contrast = awkward[0].contrasts[1]
    expected = {row["gene"]: row for row in contrast.results.table.to_pylist()}
    assert column(seen["start"], 3) == sorted(column(seen["start"], 3))
    assert {row[0] for row in seen["start"][:5]} == set(list(expected)[:5])
    for gene, _, change, pvalue, padj, _ in seen["start"]:
        row = expected[gene]
        assert float(change) == round(row["log2FoldChange"], 2)
        assert [float(pvalue), float(padj)] == [float(f"{row[name]:.1e}") for name in ("pvalue", "padj")]
    assert seen["start"][0][5].startswith("higher in =A1 & $6")


def test_search(seen):
    assert seen["exact"][0][0] == "TP53" and len(seen["exact"]) == 20
    assert sorted(row[0] for row in seen["several"]) == ["=1+1", "TP53I7"]
    assert seen["nothing"] == []


def test_sort_and_turn_the_page(seen, awkward):
    means = np.sort(awkward[0].table.base_mean())
    assert column(seen["byMean"], 1) == pytest.approx(means[::-1][:20], rel=0.005)
    assert column(seen["byMeanRising"], 1) == pytest.approx(means[:20], rel=0.005)
    changes = -np.sort(-awkward[0].contrasts[1].changes)
    assert column(seen["byChange"] + seen["secondPage"], 2) == changes[:40].round(2).tolist()


def test_a_click_shows_the_exact_counts(seen, awkward):
    table, clicked = awkward[0].table, seen["clicked"]
    assert (clicked["gene"], clicked["points"]) == ("TP53I0", 6)
    assert tuple(row[0] for row in clicked["counts"]) == table.samples
    assert column(clicked["counts"], 2) == table.counts[:, 4].tolist()


def test_a_top_gene_leads_to_the_table(seen, awkward):
    contrast = awkward[0].contrasts[1]
    assert (
        seen["followed"]["gene"] == contrast.results.column("gene")[contrast.ranked(contrast.hits)[0]].as_py()
    )
    assert len(seen["followed"]["rows"]) == contrast.tally()["hits"]


def test_figures_load_and_names_run_nothing(seen):
    assert len(seen["widths"]) > 10 and min(seen["widths"]) > 300
    assert seen["title"] == "<i>Title</i>"
