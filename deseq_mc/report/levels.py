"""The summary page of `run --by`, which compares the levels and leads to each one's report."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deseq_mc.model.columns import arrow_of, numpy_of, single_chunk
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.diagnostics import Overview
from deseq_mc.model.genes import gene_labels
from deseq_mc.model.hits import ContrastResults
from deseq_mc.report import wording
from deseq_mc.report.assembly import DEFAULT_TITLE, packed_code, packed_json, rendered
from deseq_mc.report.packing import Columns, change_decimals

SCRIPTS = ("text", "exports", "labels", "chart", "figure", "changes", "levels")

ByLevel = dict[str, ContrastResults]  # one contrast, in each level that has it


class Level(NamedTuple):
    """One level's analysis."""

    link: str  # to its report
    overview: Overview
    warnings: Sequence[str]


def summary_page(
    column: str, levels: Mapping[str, Level], skipped: Mapping[str, str], title: str | None
) -> bytes:
    """Returns the page. `skipped` holds the reason for each level that was not analysed."""
    contrasts: dict[str, ByLevel] = {}
    for name, level in levels.items():
        for contrast in level.overview.contrasts:
            contrasts.setdefault(contrast.name, {})[name] = contrast
    first = next(iter(levels.values())).overview
    rule = wording.rule_words(first.contrasts[0].rule)
    compared = [
        each
        for each in contrasts.values()
        if len(each) > 1 and any(own.is_directed and own.hits.any() for own in each.values())
    ]
    pieces: list[str] = []
    if compared:
        columns = Columns()
        described = {"title": title, "rule": rule, "column": column, **_changes_of(compared, columns)}
        pieces = [*packed_code(*SCRIPTS), packed_json(described), packed_json({}), *columns.pieces]
    return rendered(
        "levels.html",
        title=title or DEFAULT_TITLE,
        column=column,
        levels=levels,
        skipped=skipped,
        rule=rule,
        contrasts=contrasts,
        with_ambient={
            name for name, each in contrasts.items() if any("ambient" in own.tally() for own in each.values())
        },
        most_hits=max(1, *(own.tally()["hits"] for each in contrasts.values() for own in each.values())),
        options_of_test=_options_of_test(column, first),
        packed=pieces,
    )


def _options_of_test(column: str, overview: Overview) -> str:
    """Returns the options of `run` that test whether the factor's effect differs between the levels."""
    design = design_of(overview.table)
    terms = design.terms.with_terms([(column,), *design.terms.terms, (column, design.factor)])
    return shlex.join(["--design", str(terms), "--factor", design.factor])


def _changes_of(compared: Sequence[ByLevel], columns: Columns) -> dict[str, Any]:
    """Packs the fold changes of the genes that are a hit in some level. Levels are matched by gene id."""
    every = [own for each in compared for own in each.values()]
    hit_ids = [single_chunk(own.results.column("gene").filter(arrow_of(own.hits))) for own in every]
    ids = pc.unique(pa.concat_arrays(hit_ids))
    decimals = change_decimals([own.changes for own in every])
    labels, described = np.full(len(ids), "", dtype=object), []
    for each in compared:
        signs, changes = np.zeros((len(each), len(ids))), np.full((len(each), len(ids)), np.nan)
        for level, own in enumerate(each.values()):
            places = numpy_of(pc.index_in(own.results.column("gene"), value_set=ids))
            rows = np.flatnonzero(~np.isnan(places))
            places = places[rows].astype(np.int64)
            signs[level, places] = (own.up[rows] * 1 - own.down[rows]) * ~own.is_ambient[rows]
            changes[level, places] = own.changes[rows]
            is_new = labels[places] == ""
            labels[places[is_new]] = gene_labels(own.results.table, rows[is_new])
        changes[:, ~signs.any(axis=0)] = np.nan
        sides = [
            {
                "title": name,
                "hits": columns.add_rounded(signs[level], 1),
                "changes": columns.add_rounded(changes[level], 10**decimals),
            }
            for level, name in enumerate(each)
        ]
        described.append({"title": wording.title(next(iter(each.values()))), "levels": sides})
    return {"labels": labels.tolist(), "decimals": decimals, "comparisons": described}
