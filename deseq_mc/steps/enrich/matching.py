"""Find the sets and the genes in a table of both, and match the genes with those of an experiment."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from deseq_mc.arrays import Flags, Integers
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.columns import arrow_of, codes_of, text_of
from deseq_mc.model.genes import gene_places
from deseq_mc.model.headings import SET_HEADINGS, SET_NAME_HEADING, bare_name
from deseq_mc.model.names import folded
from deseq_mc.steps.options.enrich import SetOptions

log = logging.getLogger(__name__)

MISSING = ("", "-", "NA", "na", "---")
TERM = r"[A-Za-z_:.]*\d[\d.-]*"
TERM_LIST = re.compile(rf"{TERM}(?:\s*[,;|]\s*{TERM})+[,;|]?")
LEAST_MATCHED = 0.1


class GeneSets(NamedTuple):
    names: pa.Table  # `set`, and `description` if there is one
    members: csr_array  # sets × genes

    @property
    def sizes(self) -> Integers:
        return np.diff(self.members.indptr)

    def among(self, tested: Flags, options: SetOptions) -> "GeneSets":
        """The sets whose number of these genes is within the limits."""
        members = self.members[:, np.flatnonzero(tested)]
        sizes, most = np.diff(members.indptr), min(options.max_size, members.shape[1] - 1)
        kept = np.flatnonzero((sizes >= options.min_size) & (sizes <= most))
        if not len(kept):
            raise DataError(
                f"No set has from {options.min_size:,} to {options.max_size:,} of the {members.shape[1]:,} "
                f"tested genes and leaves others to compare with: they have {sizes.min():,} to "
                f"{sizes.max():,}. Change --min-size or --max-size, or give a table with all the genes."
            )
        return GeneSets(self.names.take(arrow_of(kept)), members[kept])


def matched_sets(genes: pa.Table, options: SetOptions) -> GeneSets:
    """In the order of their names, over the rows of `genes`."""
    table: pa.Table = options.sets
    named = _set_column(table, options.set_column)
    gene_column, gene_codes, rows_of_ids = _best_genes(table, genes, named)
    named = named or _other_column(table, gene_column)
    cell_codes, cells = codes_of(table.column(named))
    # UniProt and InterProScan write words between the accessions of a list.
    lists_go = named != "set" and any(cell.count("GO:") > 1 for cell in cells)
    terms = [re.findall(r"GO:\d+", cell) if lists_go else _terms(cell) for cell in cells]
    names = sorted({name for each in terms for name in each})
    if not names:
        raise DataError(f"Column '{named}' of the sets is empty. Name another with --set-column.")
    _warn_of_twins(names)
    places = {name: place for place, name in enumerate(names)}
    sets_of_cells = _incidence([[places[name] for name in each] for each in terms], len(names))
    pairs = csr_array((np.ones(len(gene_codes)), (cell_codes, gene_codes)))
    members = sets_of_cells.T.tocsr() @ pairs @ _incidence(rows_of_ids, genes.num_rows)
    members.data[:] = 1
    columns = {"set": text_of(names)}
    if any(described := _descriptions(table, named, cell_codes, cells, names)):
        columns["description"] = text_of(described)
        if len(gene_places(genes, described)) > len(set(described)) / 2:
            log.warning(
                "The sets' descriptions are genes. In a GMT, genes start in the third field of a line."
            )
    return GeneSets(pa.table(columns), members)


def _set_column(table: pa.Table, chosen: str | None) -> str | None:
    if chosen is not None and chosen not in table.column_names:
        raise UsageError(f"--set-column: the sets have no column '{chosen}'. {_choices(table)}")
    headed = (name for pattern in SET_HEADINGS for name in _headed(table, pattern))
    of_go = (name for name in table.column_names if "GO:" in "".join(table.column(name)[:1000].to_pylist()))
    return chosen or next(headed, None) or next(of_go, None)


def _other_column(table: pa.Table, gene_column: str) -> str:
    others = [name for name in table.column_names if name != gene_column]
    if len(others) > 1:
        raise UsageError(f"Say with --set-column which column of the sets names them. {_choices(table)}")
    return others[0]


def _choices(table: pa.Table) -> str:
    return f"The columns are {listing(table.column_names, most=30)}."


def _headed(table: pa.Table, pattern: str) -> list[str]:
    return [name for name in table.column_names if re.fullmatch(pattern, bare_name(name))]


def _best_genes(
    table: pa.Table, genes: pa.Table, named: str | None
) -> tuple[str, np.ndarray, list[list[int]]]:
    """The column that knows the most genes, each row's code in it, and each code's rows among `genes`."""
    found = []
    for name in table.column_names:
        if name not in (named, "description"):
            codes, ids = codes_of(table.column(name))
            places = gene_places(genes, [each for each in ids if each not in MISSING], any_version=True)
            found.append((len({row for rows in places.values() for row in rows}), name, codes, ids, places))
    if not found:
        raise DataError(f"The sets have no column of genes. {_choices(table)}")
    covered, name, codes, ids, places = max(found, key=lambda each: each[0])
    unknown = [each for each in ids if each not in places and each not in MISSING]
    listed = len(places) + len(unknown)
    # The table may be a small panel, and the sets may be few.
    share = max(len(places) / max(listed, 1), covered / max(genes.num_rows, 1))
    examples = (
        f"The sets' ids look like {listing(unknown[:3])}, and the table's like "
        f"{listing(genes.column(0)[:3].to_pylist())}."
    )
    matched = f"{len(places):,} of the {listed:,} genes in the sets match the table"
    if share < LEAST_MATCHED:
        raise DataError(
            f"Only {matched}. {examples} Use sets of this organism with the same kind of ids; for symbols, "
            "add gene_name to the table with `annotate`, or with `run --gtf`."
        )
    if share < 0.5:
        log.warning(f"Only {matched}. {examples}")
    else:
        log.info(f"{matched}, and cover {covered:,} of its {genes.num_rows:,} genes.")
    return name, codes, [places.get(each, []) for each in ids]


def _terms(cell: str) -> list[str]:
    """A list of accessions is split. A name, which may hold commas, is not."""
    if TERM_LIST.fullmatch(cell):
        return re.findall(TERM, cell)
    return [] if cell in MISSING else [cell]


def _warn_of_twins(names: Sequence[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (twin := first.setdefault(folded(name).rstrip("."), name)) != name:
            log.warning(f"'{twin}' and '{name}' are tested as two sets. If they are one, spell it alike.")
            return


def _incidence(rows: Sequence[Sequence[int]], width: int) -> csr_array:
    columns = np.array([column for row in rows for column in row], dtype=np.int64)
    starts = np.cumsum([0, *map(len, rows)])
    return csr_array((np.ones(len(columns)), columns, starts), shape=(len(rows), width))


def _descriptions(
    table: pa.Table, named: str, cell_codes: np.ndarray, cells: list[str], names: list[str]
) -> list[str]:
    """From a column of the sets' names in words. MSigDB's links are none."""
    headed = _headed(table, SET_NAME_HEADING) + [name for name in table.column_names if name == "description"]
    if not (columns := [name for name in headed if name != named]):
        return []
    rows = np.zeros(len(cells), dtype=np.int64)
    rows[cell_codes] = np.arange(len(cell_codes))
    texts = dict(zip(cells, table.column(columns[0]).take(arrow_of(rows)).to_pylist(), strict=True))
    found = (texts.get(name, "") for name in names)
    return ["" if text in MISSING or text.startswith(("http:", "https:")) else text for text in found]
