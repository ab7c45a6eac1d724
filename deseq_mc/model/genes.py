"""Find genes by id or symbol, match ids between sources, and say what to call a gene."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Flags, Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.model.columns import arrow_of
from deseq_mc.model.headings import SYMBOL_HEADINGS, bare_name

# Narrower than the missing values of numbers, since `nan` is a gene of the fly.
NO_SYMBOL = ("", "NA")
# The column of a GTF's table that lists a gene's transcripts and proteins. It serves only to find genes.
PRODUCT_IDS = "product ids"


def symbol_column(table: pa.Table) -> str:
    """Find the column of gene symbols, or else that of the ids."""
    texts = {
        bare_name(field.name): field.name for field in table.schema if not pa.types.is_floating(field.type)
    }
    return next((texts[name] for name in SYMBOL_HEADINGS if name in texts), table.column_names[0])


def gene_labels(table: pa.Table, rows: Integers) -> tuple[str, ...]:
    """Label genes by their symbols where the table has them, and otherwise by their ids."""
    column = symbol_column(table)
    ids, symbols = (table.column(name).take(arrow_of(rows)).to_pylist() for name in (0, column))
    return tuple(gene if symbol in NO_SYMBOL else symbol for gene, symbol in zip(ids, symbols, strict=True))


class FoundGenes(NamedTuple):
    """The rows that a list of genes names, and the names that the table does not know."""

    rows: Flags
    ordered: Integers  # the same rows, in the order of the names
    unknown: list[str]
    complaint: str  # says in words which are unknown


def gene_places(table: pa.Table, names: Sequence[str], any_version: bool = False) -> dict[str, list[int]]:
    """Find the rows of each name: as an id, give or take a version, or else as a symbol.

    Only an accession has a version, unless `any_version`: a wrong gene matters less in a set than alone.
    """
    places: dict[str, list[int]] = {}
    for column in dict.fromkeys((table.column_names[0], symbol_column(table))):
        unknown = [name for name in names if name not in places]
        rows: dict[str, list[int]] = {}
        for row, value in enumerate(table.column(column).to_pylist() if unknown else ()):
            rows.setdefault(value, []).append(row)
        places |= {name: rows[name] for name in unknown if name in rows}
        accessions = [name for name in unknown if name not in rows and (any_version or ACCESSION.match(name))]
        for name, match in zip(accessions, match_ids(accessions, list(rows)), strict=True):
            if match:
                places[name] = rows[match]
    return places


def find_genes(table: pa.Table, names: Sequence[str]) -> FoundGenes:
    """Look up a list of ids or symbols in a table."""
    names = list(dict.fromkeys(names))
    places = gene_places(table, names)
    ordered = np.array(list(dict.fromkeys(row for name in names for row in places.get(name, ()))), dtype=int)
    unknown = [name for name in names if name not in places]
    complaint = (
        f"the table lacks {len(unknown):,} of the {len(names):,} listed genes "
        f"({listing(unknown, most=5)}); its ids look like {listing(table.column(0)[:3].to_pylist())}"
    )
    return FoundGenes(np.bincount(ordered, minlength=table.num_rows) > 0, ordered, unknown, complaint)


VERSION = re.compile(r"\.\d+(?:_\d+)?(?=(?:_PAR_Y)?$)")
# In an accession the suffix is a version. In C. elegans, F55A3.1 and F55A3.2 are two genes.
ACCESSION = re.compile(r"(?:ENS[A-Z]+|[A-Z]{2}_)\d+(?:_PAR_Y)?")
AMBIGUOUS = ""


def match_ids(ids: Sequence[str], known: Sequence[str]) -> list[str | None]:
    """Match each id to a known one: itself, or the only one that differs by just a version."""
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
        # GENCODE's FASTA files follow the id with more fields, between bars. StringTie writes `id|name`.
        parts = name.split("|")
        tried = parts if len(parts) == 2 else parts[: len(parts) > 2]
        return next(filter(None, map(match, tried)), None)

    return [match(name) for name in ids]


def best_column(ids: Sequence[str], table: pa.Table) -> tuple[int, list[str | None]]:
    """Find the first of the table's columns that tells the most ids apart, and its matches."""
    columns = [column.to_pylist() for column in table.columns]
    matches = [match_ids(ids, column) for column in columns]
    known = [len(set(found) - {None}) for found in matches]
    best, *rivals = (position for position, count in enumerate(known) if count == max(known))
    for rival in rivals:
        rows = set(zip(columns[best], columns[rival], strict=True))
        agreeing = sum(pair in rows for pair in zip(matches[best], matches[rival], strict=True))
        if 2 * agreeing < known[best]:
            raise DataError(
                f"The columns {listing(table.column_names[i] for i in (best, rival))} both hold these ids, "
                "but in different rows. Remove the one that does not."
            )
    return best, matches[best]
