"""Pack the genes' counts and results for the page's table, which `genes.js` unpacks."""

import base64
import json
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.columns import arrow_of
from deseq_mc.model.diagnostics import Overview
from deseq_mc.model.hits import ContrastResults
from deseq_mc.model.results import LABEL_COLUMNS
from deseq_mc.report import wording
from deseq_mc.report.plots.canvas import color_of

# Bytes once compressed. A browser opens a page of this size in about a second.
BUDGET, BUDGET_PER_CONTRAST = 4_000_000, 120_000
GENE_BYTES, COUNT_BYTES, RESULT_BYTES = 12, 1.7, 4.5
LONGEST_TEXT = 120
BIAS = 2.0**52 + 2.0**31 + 2.0**15  # as in genes.js


def listed_genes(overview: Overview) -> Integers:
    """All genes; or, where they would not fit, the most significant and then the most abundant."""
    table, contrasts = overview.table, len(overview.contrasts)
    gene_bytes = (
        GENE_BYTES * table.genes.num_columns + COUNT_BYTES * len(table.samples) + RESULT_BYTES * contrasts
    )
    most = int((BUDGET + BUDGET_PER_CONTRAST * min(contrasts, 100)) / gene_bytes)
    means = table.base_mean()
    if np.count_nonzero(means) <= most:
        return np.arange(len(means))
    best = np.zeros(len(means))
    for contrast in overview.contrasts:
        rows = overview.gene_rows[contrast.name]
        best[rows] = np.fmin(best[rows], np.where(contrast.hits, contrast.log10_pvalues, 0))
    return np.sort(np.lexsort((-means, best))[:most])


def gene_data(overview: Overview, genes: Integers) -> dict[str, str]:
    table, conditions = overview.table, overview.conditions
    description = {
        "texts": _texts(overview, genes),
        "samples": table.samples,
        "sizeFactors": table.size_factors.tolist(),
        "levels": conditions.levels,
        "colors": [color_of(level) for level in range(len(conditions.levels))],
        "groups": conditions.codes.tolist(),
        "contrasts": [_contrast(contrast) for contrast in overview.contrasts],
    }
    return {
        "description": _packed([json.dumps(description).encode()]),
        "numbers": _packed(map(_byte_planes, _number_columns(overview, genes))),
    }


def _number_columns(overview: Overview, genes: Integers) -> Iterator[Floats]:
    yield from (counts[genes] for counts in overview.table.counts)
    for contrast in overview.contrasts:
        for values in _columns(contrast):
            spread = np.full(overview.table.genes.num_rows, np.nan)
            spread[overview.gene_rows[contrast.name]] = values
            yield spread[genes]


def _byte_planes(whole_numbers: Floats) -> bytes:
    """All first bytes, then all second bytes, and so on. With the bias, only the first two or three vary."""
    return (whole_numbers + BIAS).astype("<f8")[:, None].view(np.uint8).T.tobytes()


def _columns(contrast: ContrastResults) -> list[np.ndarray]:
    """Rounded as the table shows them."""
    with np.errstate(divide="ignore"):
        log10_padj = np.log10(contrast.numbers("padj"))
    digits = (
        _two_digits(log10_values) for log10_values in (contrast.log10_pvalues, np.maximum(log10_padj, -400))
    )
    return [np.round(100 * contrast.changes), *digits, contrast.statuses[0], contrast.hits]


def _two_digits(log10_values: Floats) -> Floats:
    """4.3e-7 becomes 100 × −7 + 43, which sorts as the number does."""
    exponents = np.floor(log10_values)
    digits = np.round(10 ** (log10_values - exponents + 1))
    return 100 * exponents + np.where(digits == 100, 110, digits)


def _texts(overview: Overview, genes: Integers) -> list[tuple[str, list[str]]]:
    """The count table's text columns, and those that `annotate` added to the results alone."""
    table = overview.table.genes
    columns = {name: table.column(name).take(arrow_of(genes)).to_pylist() for name in table.column_names}
    for contrast in overview.contrasts:
        for field in contrast.results.table.schema:
            if field.name not in (*columns, *LABEL_COLUMNS) and pa.types.is_string(field.type):
                values = np.full(table.num_rows, "", dtype=object)
                values[overview.gene_rows[contrast.name]] = contrast.results.column(field.name).to_pylist()
                columns[field.name] = values[genes].tolist()
    return [
        (name, texts if name == "gene" else [text[:LONGEST_TEXT] for text in texts])
        for name, texts in columns.items()
    ]


def _contrast(contrast: ContrastResults) -> dict[str, Any]:
    return {
        "title": wording.title(contrast),
        "changeTitle": "log2 highest / lowest" if contrast.is_multi else "log2 fold change",
        "directions": wording.brief_directions(contrast) if contrast.is_directed else None,
        "notes": [
            wording.STATUS_WORDS.get(name, "" if name == "ok" else name) for name in contrast.statuses[1]
        ],
    }


def _packed(pieces: Iterable[bytes]) -> str:
    compressor = zlib.compressobj(1)
    return base64.b64encode(b"".join([*map(compressor.compress, pieces), compressor.flush()])).decode()
