"""The report: one HTML file that needs no network."""

import base64
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from deseq_mc import __version__
from deseq_mc.arrays import Integers
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.diagnostics import MOST_DRAWN, Distances, Overview
from deseq_mc.model.genes import gene_labels
from deseq_mc.model.hits import ContrastResults
from deseq_mc.report import wording
from deseq_mc.report.gene_data import gene_data, listed_genes
from deseq_mc.report.methods import methods_of
from deseq_mc.report.plots import canvas, fit_plots, gene_plots, result_plots, sample_plots

Sides = tuple[str, ...]

DEFAULT_TITLE = "Differential expression report"
DPI = 160
TOP_GENES = 10
MOST_LISTED = 6


def page(overview: Overview, title: str | None = None, warnings: Sequence[str] = ()) -> bytes:
    """`warnings` are those that the analysis gave."""
    table, findings = overview.table, overview.check.findings
    genes, sample_rows = listed_genes(overview), list(_sample_rows(overview))
    pairwise = [contrast for contrast in overview.contrasts if not contrast.is_multi]
    html = (
        _environment()
        .get_template("page.html")
        .render(
            vars(overview),
            title=title or DEFAULT_TITLE,
            version=__version__,
            design=design_of(table),
            warnings=[text for text in dict.fromkeys(warnings) if all(f.message != text for f in findings)],
            pair_counts=_pair_counts(overview),
            flagged={sample: finding.kind for finding in findings for sample in finding.samples},
            sample_rows=sample_rows,
            among_own=sum(row["group"] == row["nearest_group"] for row in sample_rows),
            expressed=np.count_nonzero(table.expressed()),
            group_sizes=np.bincount(overview.conditions.codes).tolist(),
            multi=[contrast for contrast in overview.contrasts if contrast.is_multi],
            pairwise=pairwise,
            drawn=pairwise[:MOST_DRAWN],
            most_drawn=MOST_DRAWN,
            places={contrast.name: place for place, contrast in enumerate(overview.contrasts)},
            tallies={contrast.name: contrast.tally() for contrast in overview.contrasts},
            top_genes=partial(_top_genes, overview, genes),
            listed=len(genes),
            data=gene_data(overview, genes),
            methods=methods_of(overview),
        )
    )
    return html.encode(errors="replace")


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("deseq_mc.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"thousands": "{:,.0f}".format, "number": canvas.number, "plural": wording.plural}
    modules = {
        "fit_plots": fit_plots,
        "gene_plots": gene_plots,
        "result_plots": result_plots,
        "sample_plots": sample_plots,
    }
    environment.globals |= modules | {"picture": _picture, "wording": wording, "color_of": canvas.color_of}
    return environment


def _picture(draw: Callable[..., Figure], *arguments: Any) -> str:
    """As SVG, whose text stays sharp and in any script. In an <img> it can run nothing."""
    return (
        "data:image/svg+xml;base64,"
        + base64.b64encode(canvas.render(partial(draw, *arguments), "svg", DPI)).decode()
    )


def _pair_counts(overview: Overview) -> dict[Sides, tuple[ContrastResults, int]]:
    """For many contrasts that fill a grid of the conditions: the genes higher in one than in another."""
    pairwise, levels = [o for o in overview.contrasts if not o.is_multi], overview.conditions.levels
    counts: dict[Sides, tuple[ContrastResults, int]] = {}
    for contrast in (contrast for contrast in pairwise if contrast.is_directed):
        sides, tally = contrast.hypothesis.sides, contrast.tally()
        counts |= {sides: (contrast, tally["up"]), sides[::-1]: (contrast, tally["down"])}
    is_grid = set(counts) == set(permutations(levels, 2)) and len(counts) == 2 * len(pairwise)
    return counts if is_grid and len(pairwise) > MOST_LISTED else {}


def _sample_rows(overview: Overview) -> Iterator[dict[str, Any]]:
    table, codes = overview.table, overview.conditions.codes
    for sample, nearest in enumerate(_nearest(overview.distances)):
        yield {
            "name": table.samples[sample],
            "group": codes[sample],
            "reads": table.counts[sample].sum(),
            "detected": np.count_nonzero(table.counts[sample]),
            "size_factor": table.size_factors[sample],
            "nearest": table.samples[nearest],
            "nearest_group": codes[nearest],
        }


def _nearest(distances: Distances) -> Integers:
    return np.argmin(distances.values + np.diag(np.full(len(distances.values), np.inf)), axis=1)


def _top_genes(overview: Overview, listed: Integers, contrast: ContrastResults) -> Iterator[dict[str, Any]]:
    rows = contrast.ranked(contrast.hits)[:TOP_GENES]
    changes = contrast.changes
    for row, label in zip(rows, gene_labels(contrast.results.table, rows), strict=True):
        gene = overview.gene_rows[contrast.name][row]
        yield {
            "label": label,
            "place": next(iter(np.flatnonzero(listed == gene)), None),
            "mean": contrast.numbers("baseMean")[row],
            "change": f"{changes[row]:.2f}".replace("inf", "Inf"),
            "padj": contrast.numbers("padj")[row],
        }
