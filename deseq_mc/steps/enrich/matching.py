"""Find the sets and the genes in a table of both, and lay the sets over the genes of an experiment."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.columns import arrow_of, codes_of, numpy_of, text_of
from deseq_mc.model.gene_sets import GMT, GO_ADDRESS, GO_ID, TABLE, SetFormat, SetTable
from deseq_mc.model.genes import gene_places
from deseq_mc.model.headings import QUALIFIER_HEADING, SET_HEADINGS, SET_NAME_HEADING, bare_name
from deseq_mc.model.names import folded
from deseq_mc.steps.enrich.gene_ids import GeneFinder, Match
from deseq_mc.steps.enrich.ontology import with_wider_terms
from deseq_mc.steps.enrich.sets import GeneSets, incidence, linked
from deseq_mc.steps.options.testing import SetOptions

log = logging.getLogger(__name__)

# What tools and people write where there is no set, or no gene.
PLACEHOLDER = re.compile(
    r"[\W_]*(?:|n/?a|nan|null|none|unknown|unassigned|unannotated|not (?:assigned|available|annotated)"
    r"|no[ _](?:go[ _]terms?|ips match|hits?|annotations?|terms?|data))[\W_]*",
    re.IGNORECASE,
)
NO_GENE = ("", "-", ".", "NA", "na", "---")
NEGATED = r"(?i)(?:^|\|)\s*not(?:$|[| _])"
TERM = r"[A-Za-z_:.]*\d[\d.-]*"
TERM_LIST = re.compile(rf"{TERM}(?:\s*[,;|]\s*{TERM})*[,;|]?")
# Synonyms are often the names of other genes too, so they must find this many times more genes.
SYNONYM_GAIN = 2


def matched_sets(genes: pa.Table, options: SetOptions) -> GeneSets:
    """Return the sets of `--sets` over the rows of `genes`, in the order of their names."""
    given: SetTable = options.sets
    table, finder = _affirmed(given), GeneFinder(genes, options.gtf)
    set_columns = _set_columns(table, given.format, options.set_column)
    gene_column, match = _gene_column(table, given.format, finder, set_columns)
    if given.format is TABLE and (header := finder.match([gene_column])).places:
        # What looked like a header is a row.
        row = pa.table([text_of([name]) for name in table.column_names], table.column_names)
        table = pa.concat_tables([row.cast(table.schema), table])
        match = match._replace(places=match.places | header.places)
    finder.report(match)
    set_columns = set_columns or [_other_column(table, gene_column)]
    gene_codes, ids = codes_of(table.column(gene_column))
    genes_of_ids = incidence([match.places.get(each, []) for each in ids], genes.num_rows)
    names, ids_of_sets = _ids_of_sets(table, given.format, set_columns, gene_codes, len(ids))

    columns = {"set": text_of(names)}
    if any(described := _descriptions(table, given.format, set_columns[0], names)):
        columns["description"] = text_of(described)
        if len(gene_places(genes, described)) > len(set(described)) / 2:
            log.warning(
                "The sets' descriptions are genes. In a GMT, genes start in the third field of a line."
            )
    sets = GeneSets(pa.table(columns), linked(ids_of_sets, genes_of_ids))
    if options.ontology is not None:
        return with_wider_terms(sets, options.ontology, options.namespace)
    if given.format is not GMT and 2 * sum(map(bool, map(GO_ID.match, names))) > len(names):
        log.warning(
            "These are GO terms, and there is no --ontology. Annotations mostly give a gene only its most "
            "specific terms, so the wider terms lack their genes and are missed. Download "
            f"{GO_ADDRESS} and add `--ontology go-basic.obo`, which also names the terms."
        )
    return sets


def _affirmed(given: SetTable) -> pa.Table:
    """Drop the rows that say a gene does NOT have a term, or that nothing is known of it."""
    table = given.columns
    denials = dict.fromkeys(_headed(table, QUALIFIER_HEADING), NEGATED)
    if given.format.evidence in table.column_names:
        denials[given.format.evidence] = "^ND$"
    rows = table.num_rows
    for column, pattern in denials.items():
        table = table.filter(arrow_of(~numpy_of(pc.match_substring_regex(table.column(column), pattern))))
    if not table.num_rows:
        raise DataError("Every row of the sets is marked NOT or ND, so they hold no gene. Check the file.")
    if table.num_rows < rows:
        log.info(
            f"Left out {rows - table.num_rows:,} rows of the sets that are marked NOT, or ND for no data."
        )
    return table


def _set_columns(table: pa.Table, layout: SetFormat, chosen: str | None) -> list[str]:
    """Return the columns that name the sets, or none if only the genes can show which that is."""
    if chosen is not None:
        if chosen not in table.column_names:
            raise UsageError(f"--set-column: the sets have no column '{chosen}'. {_choices(table)}")
        return [chosen]
    if usual := [name for name in table.column_names if re.fullmatch(layout.sets, name)]:
        return usual
    headed = next(filter(None, (_headed(table, pattern) for pattern in SET_HEADINGS)), [])
    choices = headed or table.column_names
    of_go = [name for name in choices if "GO:" in "".join(table.column(name)[:1000].to_pylist())]
    return (of_go or headed)[:1]


def _other_column(table: pa.Table, gene_column: str) -> str:
    others = [name for name in table.column_names if name != gene_column]
    if len(others) != 1:
        raise UsageError(f"Say with --set-column which column of the sets names them. {_choices(table)}")
    return others[0]


def _choices(table: pa.Table) -> str:
    return f"The columns are {listing(table.column_names, most=30)}."


def _headed(table: pa.Table, pattern: str) -> list[str]:
    return [name for name in table.column_names if re.fullmatch(pattern, bare_name(name))]


def _gene_column(
    table: pa.Table, layout: SetFormat, finder: GeneFinder, set_columns: Sequence[str]
) -> tuple[str, Match]:
    """Return the column that finds the most genes, and what it finds."""
    choices = [name for name in layout.genes or table.column_names if name in table.column_names]
    matches = {
        name: finder.match([each for each in codes_of(table.column(name))[1] if each not in NO_GENE])
        for name in choices
        if name not in (*set_columns, "description")
    }
    if not matches:
        raise DataError(f"The sets have no column of genes. {_choices(table)}")
    best = max(matches, key=lambda name: matches[name].covered)
    if layout.synonyms in table.column_names and SYNONYM_GAIN * matches[best].covered < finder.genes.num_rows:
        match = _by_synonyms(codes_of(table.column(layout.synonyms))[1], finder)
        if match.covered > SYNONYM_GAIN * matches[best].covered:
            return layout.synonyms, match
    return best, matches[best]


def _by_synonyms(cells: Sequence[str], finder: GeneFinder) -> Match:
    """A cell stands for the gene of the first of its names that is found."""
    known = finder.match(list({name: None for cell in cells for name in cell.split("|") if name})).places
    found = {
        cell: next((known[name] for name in cell.split("|") if name in known), []) for cell in cells if cell
    }
    return Match(
        {cell: rows for cell, rows in found.items() if rows}, [cell for cell in found if not found[cell]], []
    )


def _ids_of_sets(
    table: pa.Table, layout: SetFormat, columns: Sequence[str], gene_codes: np.ndarray, id_count: int
) -> tuple[list[str], csr_array]:
    """Return the sets' names, and a matrix of the sets by the file's ids of genes."""
    terms: list[list[str]] = []  # of each distinct cell
    cell_codes = []
    for column in columns:
        codes, cells = codes_of(table.column(column))
        cell_codes.append(codes + len(terms))
        terms += _listed_sets(cells, column, layout)
    spelt = {name for each in terms for name in each}
    names = sorted(name for name in spelt if not PLACEHOLDER.fullmatch(name))
    if not names:
        raise DataError(
            f"Column '{columns[0]}' of the sets is empty. Name another with --set-column. {_choices(table)}"
        )
    _warn_of_twins(names)
    places = {name: place for place, name in enumerate(names)}
    sets_of_cells = incidence(
        [[places[name] for name in each if name in places] for each in terms], len(names)
    )
    pairs = np.concatenate(cell_codes), np.tile(gene_codes, len(columns))
    return names, linked(sets_of_cells.T, csr_array((np.ones(len(pairs[0])), pairs), (len(terms), id_count)))


def _listed_sets(cells: Sequence[str], column: str, layout: SetFormat) -> list[list[str]]:
    """Split each cell into its sets. Unless the format says how, only lists of accessions are split."""
    # UniProt and Blast2GO write words between the accessions of a list.
    if column != "set" and any(cell.count("GO:") > 1 for cell in cells):
        return [GO_ID.findall(cell) for cell in cells]
    for pattern, split in layout.lists.items():
        if re.fullmatch(pattern, column):
            return [
                [] if PLACEHOLDER.fullmatch(cell) else list(map(str.strip, split(cell))) for cell in cells
            ]
    return [re.findall(TERM, cell) if TERM_LIST.fullmatch(cell) else [cell] for cell in cells]


def _warn_of_twins(names: Sequence[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (twin := first.setdefault(folded(name).rstrip("."), name)) != name:
            log.warning(f"'{twin}' and '{name}' are tested as two sets. If they are one, spell it alike.")
            return


def _descriptions(table: pa.Table, layout: SetFormat, set_column: str, names: Sequence[str]) -> list[str]:
    """Return the sets' names in words, if a column has them. MSigDB's links are none."""
    headed = [*_headed(table, SET_NAME_HEADING), "description"] if layout is TABLE else []
    choices = [layout.descriptions.get(set_column), *headed]
    if not (columns := [name for name in choices if name != set_column and name in table.column_names]):
        return []
    codes, cells = codes_of(table.column(set_column))
    rows = np.zeros(len(cells), dtype=np.int64)
    rows[codes] = np.arange(len(codes))
    texts = dict(zip(cells, table.column(columns[0]).take(arrow_of(rows)).to_pylist(), strict=True))
    found = (texts.get(name, "") for name in names)
    return [
        "" if PLACEHOLDER.fullmatch(text) or text.startswith(("http:", "https:")) else text for text in found
    ]
