"""The `annotate` step: add text columns about the genes. No row is added, dropped or moved."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from deseq_mc.errors import DataError, listing
from deseq_mc.model.columns import codes_of, labels_of, text_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.genes import PRODUCT_IDS, best_column
from deseq_mc.model.results import LABEL_COLUMNS, Results

log = logging.getLogger(__name__)


def annotate(table: CountTable | Results, annotation: pa.Table) -> CountTable | Results:
    """Add the columns of a table of text to the genes. The one that matches the most genes is the key."""
    annotation = annotation.select([name for name in annotation.column_names if name != PRODUCT_IDS])
    columns = table.genes if isinstance(table, CountTable) else table.table
    codes, genes = codes_of(columns.column(0))
    key, matches = best_column(genes, annotation)
    _report(genes, matches, annotation)
    keys = annotation.column(key).to_pylist()
    name = annotation.column_names[key]
    # A GTF's `gene` lists every id that its `gene_id` goes by, so it is only for finding the genes.
    known = {"gene", "gene_id"} if name == "gene" else {"gene", name}
    added = [other for other in annotation.column_names if other not in known]
    log.info(
        f"Found the genes by {'their ids' if name == 'gene' else repr(name)}, and added {listing(added)}."
    )
    for name in added:
        values = _values(keys, annotation.column(name).to_pylist(), matches)
        columns = _with_text(columns, name, labels_of(codes, values))
    annotated = (
        replace(table, genes=columns) if isinstance(table, CountTable) else replace(table, table=columns)
    )
    return annotated.after("annotate", columns=added)


def _values(keys: Sequence[str], values: Sequence[str], matches: Sequence[str | None]) -> list[str]:
    """A gene on several rows gets all of its distinct values."""
    by_key: dict[str | None, dict[str, None]] = defaultdict(dict)
    for key, value in zip(keys, values, strict=True):
        if value:
            by_key[key][value] = None
    return [";".join(by_key.get(match, ())) for match in matches]


def _with_text(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    """After the text columns that follow `gene`. One that is there keeps what the new one lacks."""
    if name in table.column_names:
        earlier = table.column(name).cast(pa.string()).to_pylist()
        merged = [new or old or "" for new, old in zip(values.to_pylist(), earlier, strict=True)]
        return table.set_column(table.column_names.index(name), name, text_of(merged))
    is_text = [field.type == pa.string() and field.name not in LABEL_COLUMNS for field in table.schema]
    return table.add_column([*is_text, False].index(False), name, values)


def _report(genes: Sequence[str], matches: Sequence[str | None], annotation: pa.Table) -> None:
    unknown = [gene for gene, match in zip(genes, matches, strict=True) if match is None]
    if genes and len(unknown) == len(genes):
        raise DataError(
            f"None of the genes ({listing(genes[:3])}, ...) is in the annotation, whose ids are like "
            f"{listing(annotation.column(0)[:3].to_pylist())}. "
            "Use the annotation that the reads were counted with."
        )
    if unknown:
        log.log(
            logging.WARNING if 2 * len(unknown) > len(genes) else logging.INFO,
            f"{len(unknown):,} of {len(genes):,} genes are not in the annotation, and their new fields "
            f"are empty: {listing(unknown, most=3)}.",
        )
