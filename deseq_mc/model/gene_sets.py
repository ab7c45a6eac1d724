"""Gene sets as they come: the formats in which tools and databases write them, and an ontology of terms.

To read another format, add a row to FORMATS.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

Splitter = Callable[[str], list[str]]  # gives the sets that a cell lists

FIELD = r"[^\t]*\t"
GO_ID = re.compile(r"GO:\d+")

GO_ADDRESS = "https://purl.obolibrary.org/obo/go/go-basic.obo"


@dataclass(frozen=True)
class SetFormat:
    """How one tool's file of gene sets is recognised, and what its columns hold.

    Where a format names no column of genes or of sets, the headings and the cells must show it.
    """

    name: str
    mark: str = ""  # a pattern for the start of a line, with tabs between its fields
    columns: Sequence[str] = ()  # by position; none if the marked line is the header
    genes: Sequence[str] = ()  # the columns that may hold the genes, the best first
    synonyms: str = ""  # the column of a gene's other names, between bars
    sets: str = ""  # a pattern for the columns that together give the sets, unless --set-column names one
    descriptions: Mapping[str, str] = field(default_factory=dict)  # the column that names a column's sets
    lists: Mapping[str, Splitter] = field(default_factory=dict)  # by a pattern for the column
    unread: Sequence[str] = ()  # columns that are neither genes nor sets, in formats that can be very long
    evidence: str = ""  # the column of GO's evidence codes


class SetTable(NamedTuple):
    """A file of gene sets, as columns of text."""

    columns: pa.Table
    format: SetFormat
    file: str | None = None  # its name, without the folder


def _by_commas(cell: str) -> list[str]:
    return cell.split(",")


def _kegg_pathways(cell: str) -> list[str]:
    """KEGG lists each reference pathway twice, as `ko00010` and `map00010`."""
    return [re.sub(r"\bko(?=\d{5}$)", "map", name) for name in cell.split(",")]


def _first_fields(cell: str) -> list[str]:
    """Trinotate puts ` between the hits, and ^ between a hit's fields, of which the id is the first."""
    return [hit.partition("^")[0] for hit in cell.split("`")]


def _by_bars(cell: str) -> list[str]:
    """InterProScan may follow an id by its source, in brackets."""
    return [name.partition("(")[0] for name in cell.split("|")]


# These also hold for a table that someone cut from eggNOG-mapper's, and for Trinotate's copy of the columns.
EGGNOG_LISTS: dict[str, Splitter] = {
    r"(?:EggNM\.)?KEGG_[Pp]athways?": _kegg_pathways,
    r"(?:EggNM\.)?COG(?:_category| cat| Functional cat\.)|\w+_og_cat": re.compile(r"[A-Z]").findall,
    r"(?:EggNM\.)?(?:GOs|GO_terms|EC|KEGG_\w+|BRITE|CAZy|BiGG_\w+|PFAMs|(?:eggNOG[_ ])?OGs)": _by_commas,
}
EGGNOG_TERMS = (
    "Preferred_name GOs EC KEGG_ko KEGG_Pathway KEGG_Module KEGG_Reaction KEGG_rclass BRITE KEGG_TC CAZy "
    "BiGG_Reaction"
)
EGGNOG_HIT = rf"{FIELD}\d+\.{FIELD}[\d.eE+-]+\t[\d.]+\t"  # the query, its ortholog, the e-value and the score
REACTOME_EVENT = r"R-[A-Z]{3}-\d+(?:\.\d+)?\thttps?://"
KEGG_SET, KEGG_GENE = r"(?:path|md|br):\w+", r"[a-z]{2,4}:[^\t]+"


def _eggnog(mark: str, columns: str = "") -> SetFormat:
    return SetFormat(
        "eggNOG-mapper",
        mark,
        columns.split(),
        genes=("query", "query_name", "Preferred_name", "predicted_gene_name"),
        sets="GOs|GO_terms",
        lists=EGGNOG_LISTS,
    )


def _reactome(mark: str, columns: str) -> SetFormat:
    return SetFormat(
        "Reactome",
        mark,
        columns.split(),
        genes=("gene",),
        sets="pathway",
        descriptions={"pathway": "name"},
        unread=("entity", "entity_name", "url", "evidence", "species"),
    )


def _kegg(mark: str, columns: str) -> SetFormat:
    return SetFormat(
        "KEGG", mark, columns.split(), ("gene",), sets="pathway", lists={"pathway": _kegg_pathways}
    )


TABLE = SetFormat("table", lists=EGGNOG_LISTS)
GMT = SetFormat(
    "GMT",
    genes=("gene",),
    sets="set",
    descriptions={"set": "description"},
    lists={"set": lambda name: [name]},
)

# The first that fits is taken.
FORMATS = (
    SetFormat(
        "GAF",
        rf"(?:{FIELD}){{4}}GO:\d+\t{FIELD}[A-Z]{{2,3}}\t{FIELD}[PFC]\t",
        [
            "DB",
            "ID",
            "Symbol",
            "Qualifier",
            "GO_ID",
            "Reference",
            "Evidence",
            "With",
            "Aspect",
            "Name",
            "Synonym",
            "Type",
            "Taxon",
            "Date",
            "Assigned_By",
            "Extension",
            "Form",
        ],
        genes=("ID", "Symbol"),
        synonyms="Synonym",
        sets="GO_ID",
        unread=("DB", "Reference", "With", "Name", "Taxon", "Date", "Assigned_By", "Extension", "Form"),
        evidence="Evidence",
    ),
    SetFormat(
        "gene2go",
        rf"\d+\t\d+\tGO:\d+\t(?:{FIELD}){{4}}(?:Process|Function|Component)\b",
        ["tax_id", "GeneID", "GO_ID", "Evidence", "Qualifier", "GO_term", "PubMed", "Category"],
        genes=("GeneID",),
        sets="GO_ID",
        descriptions={"GO_ID": "GO_term"},
        unread=("tax_id", "PubMed"),
        evidence="Evidence",
    ),
    SetFormat(
        "InterProScan",
        rf"{FIELD}[0-9a-fA-F]{{32}}\t\d+\t(?:{FIELD}){{3}}\d+\t\d+\t",
        [
            "protein",
            "md5",
            "length",
            "analysis",
            "signature",
            "signature_name",
            "start",
            "stop",
            "score",
            "status",
            "date",
            "InterPro",
            "InterPro_name",
            "GO",
            "pathways",
        ],
        genes=("protein",),
        sets="GO",
        descriptions={"signature": "signature_name", "InterPro": "InterPro_name"},
        lists={"GO|pathways": _by_bars},
        unread=("md5", "length", "start", "stop", "score", "status", "date"),
    ),
    _eggnog(r"#?query\tseed_ortholog\t"),
    # Version 2.0 heads only 17 of its 22 columns, so it is known by its rows, as a file without a header is.
    _eggnog(
        rf"{EGGNOG_HIT}(?:{FIELD}){{14}}[^\t]*@",
        f"query seed_ortholog evalue score best_tax_level {EGGNOG_TERMS} tax_scope eggNOG_OGs best_OG "
        "COG_category Description",
    ),
    _eggnog(r"#?query_name\tseed_eggNOG_ortholog\t"),
    _eggnog(
        rf"{EGGNOG_HIT}[^\t]*@(?:{FIELD}){{2}}[A-Z-]*\t{FIELD}(?![^\t]*@)",
        f"query seed_ortholog evalue score eggNOG_OGs max_annot_lvl COG_category Description "
        f"{EGGNOG_TERMS} PFAMs",
    ),
    _eggnog(
        rf"{EGGNOG_HIT}(?:{FIELD}){{5}}[^\t]*@",
        "query seed_ortholog evalue score Preferred_name GOs KEGG_ko BiGG_Reaction tax_scope eggNOG_OGs "
        "best_OG COG_category Description",
    ),
    SetFormat(
        "Trinotate",
        r"#?gene_id\ttranscript_id\t.*\tgene_ontology",
        genes=("gene_id", "transcript_id", "prot_id"),
        sets=r"gene_ontology\w*|EggNM\.GOs",
        lists={r"gene_ontology\w*|Pfam|eggnog|Kegg": _first_fields} | EGGNOG_LISTS,
        unread=("transcript", "peptide"),
    ),
    _reactome(rf"{FIELD}{REACTOME_EVENT}", "gene pathway url name evidence species"),
    _reactome(
        rf"(?:{FIELD}){{3}}{REACTOME_EVENT}", "gene entity entity_name pathway url name evidence species"
    ),
    _kegg(rf"{KEGG_GENE}\t{KEGG_SET}(?:\t|$)", "gene pathway"),
    _kegg(rf"{KEGG_SET}\t{KEGG_GENE}(?:\t|$)", "pathway gene"),
)


@dataclass(frozen=True)
class Term:
    """A term that is in use."""

    name: str
    namespace: str
    parents: Sequence[str]  # the ids of the terms that it is a kind of, or a part of


@dataclass(frozen=True)
class Ontology:
    """The terms by their ids, and what has become of the ids that are no longer in use."""

    terms: Mapping[str, Term]
    successors: Mapping[str, Sequence[str]]  # none, for a term that was withdrawn and not replaced
    release: str  # empty if the file does not state it

    def knows(self, term: str) -> bool:
        """Say whether this is an id of the ontology, in use or not."""
        return term in self.terms or term in self.successors

    def current(self, term: str) -> list[str]:
        """Return the ids in use that an id stands for. A replacement may itself have been replaced."""
        if term in self.terms:
            return [term]
        reached = [term]
        for each in reached:
            if each not in self.terms:
                reached += [later for later in self.successors.get(each, ()) if later not in reached]
        return [each for each in reached if each in self.terms]
