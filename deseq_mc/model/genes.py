"""Find genes by id or symbol, match ids between sources, and say what to call a gene."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Flags, Integers
from deseq_mc.errors import listing
from deseq_mc.model.columns import arrow_of, codes_of

SYMBOL_COLUMNS = ("gene_name", "gene_symbol", "symbol", "genename", "name")
NO_SYMBOL = ("", "NA")


def gene_labels(table: pa.Table, rows: Integers) -> tuple[str, ...]:
    """The genes' symbols where the table has them, and otherwise their ids."""
    texts = {
        field.name.casefold(): field.name for field in table.schema if not pa.types.is_floating(field.type)
    }
    column = next((texts[name] for name in SYMBOL_COLUMNS if name in texts), "gene")
    ids, symbols = (table.column(name).take(arrow_of(rows)).to_pylist() for name in ("gene", column))
    return tuple(gene if symbol in NO_SYMBOL else symbol for gene, symbol in zip(ids, symbols, strict=True))


SYMBOL_COLUMN = "gene_name"


class FoundGenes(NamedTuple):
    rows: Flags
    unknown: list[str]
    complaint: str  # says in words which are unknown


def find_genes(table: pa.Table, names: Sequence[str]) -> FoundGenes:
    """The rows of the named genes. A name that is no gene id may be a symbol in `gene_name`."""
    rows = np.zeros(table.num_rows, dtype=bool)
    unknown = list(dict.fromkeys(names))
    id_column = table.column_names[0]
    for column in (id_column, SYMBOL_COLUMN):
        if unknown and column in table.column_names:
            codes, values = codes_of(table.column(column))
            wanted, present = set(unknown), set(values)
            rows |= np.array([value in wanted for value in values], dtype=bool)[codes]
            unknown = [name for name in unknown if name not in present]
    examples = listing(table.column(id_column)[:3].to_pylist())
    complaint = (
        f"the table lacks {len(unknown):,} of the {len(set(names)):,} listed genes "
        f"({listing(unknown, most=5)}); its ids look like {examples}"
    )
    return FoundGenes(rows, unknown, complaint)


VERSION = re.compile(r"\.\d+(?:_\d+)?(?=(?:_PAR_Y)?$)")
# In an accession the suffix is a version. In C. elegans, F55A3.1 and F55A3.2 are two genes.
ACCESSION = re.compile(r"(?:ENS[A-Z]+|[A-Z]{2}_)\d+(?:_PAR_Y)?")
AMBIGUOUS = ""


def match_ids(ids: Sequence[str], known: Sequence[str]) -> list[str | None]:
    """For each id the known one that it is: itself, or the only one that differs by just a version."""
    exact = set(known) - {""}
    if exact.issuperset(ids):
        return list(ids)
    by_stem: dict[str, str] = {}
    for name in exact:
        stem = VERSION.sub("", name)
        by_stem[stem] = AMBIGUOUS if stem in by_stem else name

    def match(name: str) -> str | None:
        if name in exact:
            return name
        stem = VERSION.sub("", name)
        if stem in exact:
            return stem
        if (stem == name or ACCESSION.fullmatch(stem)) and by_stem.get(stem):
            return by_stem[stem]
        # GENCODE's FASTA files follow the id with more fields, between bars.
        return match(name.partition("|")[0]) if name.startswith("ENS") and "|" in name else None

    return [match(name) for name in ids]


def best_column(ids: Sequence[str], table: pa.Table) -> tuple[int, list[str | None]]:
    """The first of the table's columns that knows the most ids, and its matches."""
    best: tuple[int, list[str | None]] = (0, [None] * len(ids))
    for position, column in enumerate(table.columns):
        matches = match_ids(ids, column.to_pylist())
        if matches.count(None) < best[1].count(None):
            best = (position, matches)
        if 2 * matches.count(None) < len(ids):
            break
    return best
