"""The page's numbers of each gene: its names, its results and, as far as there is room, its counts."""

from typing import Any

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Flags, Integers
from deseq_mc.model.ambient import AMBIENT
from deseq_mc.model.columns import codes_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import Overview
from deseq_mc.model.genes import NO_SYMBOL, symbol_column
from deseq_mc.model.hits import ContrastResults
from deseq_mc.model.results import LABEL_COLUMNS
from deseq_mc.report import answers, geometry, wording
from deseq_mc.report.geometry import SHRUNK
from deseq_mc.report.packing import Columns, change_codes, change_decimals, change_edges, coarser, p_codes

# Bytes of the page that one number takes, with a margin.
COUNT_BYTES, PROFILE_BYTES, SHIFT_BYTES, FACTOR_BYTES, INTERVAL_BYTES = 2.2, 0.9, 1.2, 2.0, 3.2
FEWEST_DETAILED = 500
PROFILE_STEPS = 5  # in a standard deviation
SHIFT_STEPS = 50  # in the log2 by which hidden factors move a count
FACTOR_STEPS = 1000  # in the log2 of a gene's own factor: enough for three digits of a normalised count
LONGEST_TEXT = 120
STANDS = "with adjusted p below {:g} both with and without the shared variation"
RANKED = 100  # Rounded p-values tie, so the order of the best genes is stored.


def texts_of(overview: Overview) -> dict[str, Any]:
    """Returns the count table's text columns, and those that `annotate` added to the results alone."""
    genes = overview.table.genes
    columns = {name: genes.column(name).to_pylist() for name in genes.column_names}
    for contrast in overview.contrasts:
        for field in contrast.results.table.schema:
            if field.name not in (*columns, *LABEL_COLUMNS) and pa.types.is_string(field.type):
                values = np.full(genes.num_rows, "", dtype=object)
                values[overview.gene_rows[contrast.name]] = contrast.results.column(field.name).to_pylist()
                columns[field.name] = values.tolist()
    for name in list(columns)[1:]:
        columns[name] = ["" if text in NO_SYMBOL else text[:LONGEST_TEXT] for text in columns[name]]
    symbols = symbol_column(pa.table({name: pa.nulls(0) for name in columns}))
    return {"texts": list(columns.items()), "symbolColumn": list(columns).index(symbols)}


def results_of(overview: Overview, columns: Columns) -> dict[str, Any]:
    """Packs the results of every gene, however large the page becomes."""
    contrasts = overview.contrasts
    changes = [contrast.changes for contrast in contrasts]
    decimals = change_decimals(changes)
    shrunk = [contrast.numbers(SHRUNK) for contrast in contrasts]
    edges = change_edges(changes + shrunk, decimals, contrasts[0].rule.lfc)
    described = []
    for contrast in contrasts:
        rows = overview.gene_rows[contrast.name]
        kinds = {"plain": contrast.changes}
        kinds |= {"shrunk": contrast.numbers(SHRUNK)} if contrast.results.has(SHRUNK) else {}
        packed = {
            kind: {
                "codes": columns.add(_by_gene(overview, contrast, change_codes(values, edges))),
                "title": wording.change_words(contrast, kind == "shrunk"),
                "farthest": geometry.farthest_change(values, contrast.hits),
            }
            for kind, values in kinds.items()
        }
        described.append(
            _words(overview, contrast)
            | _outcomes(overview, contrast, columns)
            | {
                "changes": packed,
                "best": rows[_best(contrast)],
                "profiles": overview.profile_places[contrast.name],
            }
        )
    means = overview.table.base_mean().astype("<f4").view("<u4")
    return {"contrasts": described, "decimals": decimals, "edges": edges, "means": columns.add(means)}


def detailed_genes(overview: Overview, room: int) -> Integers:
    """Chooses the genes whose counts fit in `room` bytes: the best hits first, then the most abundant."""
    table = overview.table
    gene_bytes = (
        (COUNT_BYTES + SHIFT_BYTES * (overview.without_factors is not None)) * len(table.samples)
        + FACTOR_BYTES * _is_by_gene(table) * len(table.samples)
        + PROFILE_BYTES * sum(len(profiles.samples) for profiles in overview.profiles)
        + INTERVAL_BYTES * sum(contrast.results.has("lfcLow") for contrast in overview.contrasts)
    )
    most, means = max(int(room / gene_bytes), FEWEST_DETAILED), table.base_mean()
    if np.count_nonzero(means) <= most:
        return np.flatnonzero(means)
    best = np.zeros(len(means))
    for contrast in overview.contrasts:
        rows = overview.gene_rows[contrast.name]
        best[rows] = np.fmin(best[rows], np.where(contrast.hits, contrast.log10_pvalues, 0))
    return np.sort(np.lexsort((-means, best))[:most])


def details_of(overview: Overview, genes: Integers, decimals: int, columns: Columns) -> dict[str, Any]:
    """Packs the counts, the profiles for the heat map and the intervals of these genes."""
    profiles = [
        {
            "samples": each.samples,
            "grouping": vars(each.grouping),
            "values": columns.add_rounded(each.values.take(genes, axis=1), PROFILE_STEPS),
            "high": columns.add(np.packbits(each.high[genes], axis=1).T),
            "removed": wording.joined(each.removed) if each.removed else "",
        }
        for each in overview.profiles
    ]
    counts, shifts = overview.table.counts.take(genes, axis=1), None
    if overview.without_factors is not None:
        ratios = np.divide(overview.without_factors[:, genes], counts, np.ones_like(counts), where=counts > 0)
        shifts = columns.add_rounded(np.log2(ratios), SHIFT_STEPS)
    table, own_factors = overview.table, None
    if _is_by_gene(table):
        ratios = table.factors.take(genes, axis=1) / table.size_factors[:, None]
        own_factors = columns.add_rounded(np.log2(ratios), FACTOR_STEPS)
    return {
        "ownFactors": own_factors,
        "shifts": shifts,
        "detailed": columns.add(np.bincount(genes, minlength=overview.table.genes.num_rows)),
        "counts": columns.add(counts),
        "profiles": profiles,
        "intervals": [_interval(overview, each, genes, decimals, columns) for each in overview.contrasts],
    }


def _is_by_gene(table: CountTable) -> bool:
    return table.normalization is not None and table.normalization.is_by_gene


def _interval(
    overview: Overview, contrast: ContrastResults, genes: Integers, decimals: int, columns: Columns
) -> list[dict[str, float]] | None:
    if not contrast.results.has("lfcLow"):
        return None
    ends = (_by_gene(overview, contrast, contrast.numbers(name), np.nan) for name in ("lfcLow", "lfcHigh"))
    return [
        columns.add_rounded(np.where(np.abs(end) < 1e6, end, np.nan)[genes], 10**decimals) for end in ends
    ]


def _by_gene(
    overview: Overview, contrast: ContrastResults, values: np.ndarray, missing: float = 0
) -> np.ndarray:
    spread = np.full(overview.table.genes.num_rows, missing, dtype=values.dtype)
    spread[overview.gene_rows[contrast.name]] = values
    return spread


def _words(overview: Overview, contrast: ContrastResults) -> dict[str, Any]:
    """Returns what a contrast asks, in words and as the data from which `pair.js` finds related tests."""
    hypothesis, significant = contrast.hypothesis, answers.significant_count(contrast)
    return {
        "name": contrast.name,
        "title": wording.title(contrast),
        "meaning": hypothesis.meaning,
        "changeMeaning": wording.change_meaning(contrast),
        "isMulti": contrast.is_multi,
        "directions": wording.brief_directions(contrast) if contrast.is_directed else None,
        "directionsInFull": wording.directions(contrast) if contrast.is_directed else None,
        "significant": significant,
        "whyNone": [] if significant else answers.why_no_hits(contrast),
        "standsWords": "" if _standing(overview, contrast) is None else STANDS.format(contrast.rule.padj),
        **{name: getattr(hypothesis, name) for name in ("kind", "factor", "sides", "between", "terms")},
        "where": list(hypothesis.where.items()),
        "isPlain": bool(hypothesis.factor) and not hypothesis.level_weights,
    }


def _standing(overview: Overview, contrast: ContrastResults) -> Flags | None:
    checks = overview.checks.get(contrast.name)
    return checks.latent.stands if checks and checks.hits else None


def _outcomes(overview: Overview, contrast: ContrastResults, columns: Columns) -> dict[str, Any]:
    """A gene's p-value all but settles its padj and status, so each combination is stored once."""
    padj = contrast.numbers("padj")
    fields = {
        "pvalue": coarser(p_codes(contrast.numbers("pvalue"), contrast.log10_pvalues)),
        "padj": p_codes(padj),
        # 1 if the gene can be a hit; 2 if also below the report's own limit, which may have any digits.
        "standing": contrast.tested * (1 + (padj < (contrast.rule.padj or 0))),
        "status": contrast.statuses[0],
    }
    if (stands := _standing(overview, contrast)) is not None:
        fields["stands"] = stands.astype(np.int64)
    sizes = [int(values.max(initial=0)) + 1 for values in fields.values()]
    distinct, outcomes = np.unique(np.ravel_multi_index([*fields.values()], sizes), return_inverse=True)
    stored = {
        name: columns.add(values)
        for name, values in zip(fields, np.unravel_index(distinct, sizes), strict=True)
    }
    outliers = None
    if contrast.results.has("outlier"):
        codes, names = codes_of(contrast.results.column("outlier"))
        outliers = {"codes": columns.add(_by_gene(overview, contrast, codes + 1)), "names": ["", *names]}
    return {
        "outcomes": columns.add(_by_gene(overview, contrast, outcomes + 1)),
        "fields": stored,
        "statuses": contrast.statuses[1],
        "areAmbient": [name.startswith(AMBIENT) for name in contrast.statuses[1]],
        "outliers": outliers,
    }


def _best(contrast: ContrastResults) -> Integers:
    values = np.nan_to_num(contrast.log10_pvalues, nan=1)
    place = min(RANKED, len(values) - 1)
    return contrast.ranked(values <= min(np.partition(values, place)[place], -1))
