"""Find the experiment's genes among the ids of a file of sets, which may be those of their proteins."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from deseq_mc.errors import DataError, listing
from deseq_mc.model.genes import PRODUCT_IDS, VERSION, gene_places, symbol_column
from deseq_mc.model.headings import OTHER_ID_HEADING, bare_name

log = logging.getLogger(__name__)

Places = dict[str, list[int]]  # the rows of the experiment's genes that each id stands for

LEAST_MATCHED = 0.1
MOSTLY = 0.9
# A number after a database's name is that database's own: HGNC:5 is not the gene 5.
PREFIX = re.compile(
    r"^(?:[a-z]{3,4}:(?:Dmel_|CELE_)?|(?:ncbi-geneid|GeneID|NCBI_?Gene):|[\w-]+:(?=\D)|\d+\.(?=[A-Za-z])"
    r"|(?:gene|rna|cds)[-.])"
)
# What a transcript or protein adds to its gene's id, in Trinity, TransDecoder, AUGUSTUS, MAKER and others.
SUFFIX = re.compile(r"(?:[._-](?:[tTpPmi]|orf|seq|mRNA-?)\d+|-[RP][A-Z]|\.\d+|\.p|:pep|-protein)$")


class Match(NamedTuple):
    """The genes that a column of ids stands for."""

    places: Places
    unknown: list[str]
    notes: list[str]  # how many were found in each way other than by their own id or name

    @property
    def covered(self) -> int:
        """The number of the experiment's genes that were found."""
        return len({row for rows in self.places.values() for row in rows})


class GeneFinder:
    """Looks ids up among an experiment's genes. `gtf`, from `read_gtf`, gives more ids of each gene."""

    def __init__(self, genes: pa.Table, gtf: pa.Table | None = None) -> None:
        self.genes, self._gtf = genes, gtf

    def match(self, ids: Sequence[str]) -> Match:
        """Try the surest way first, and each later way on the ids that are left."""
        places, notes = gene_places(self.genes, ids, any_version=True), []
        ways: dict[str, Callable[[Sequence[str]], Places]] = {
            "by another id of the gene": self._by_other_ids,
            "without a prefix, or the ending of a transcript or protein": self._by_stems,
        }
        # In flies `dl` and `Dl` are two genes, so case is passed over only where the file has lost it.
        if sum(name == name.upper() for name in ids) >= MOSTLY * len(ids):
            ways["by ignoring case"] = self._by_capitals
        for way, find in ways.items():
            unknown = [name for name in ids if name not in places]
            if unknown and (found := find(unknown)):
                places |= found
                name = next(iter(found))
                gene = self.genes.column(0)[found[name][0]].as_py()
                notes.append(f"Matched {len(found):,} ids of the sets {way}, such as '{name}' to '{gene}'.")
        return Match(places, [name for name in ids if name not in places], notes)

    def report(self, match: Match) -> None:
        """Say how well the sets fit the experiment, and refuse those that hardly do."""
        listed = len(match.places) + len(match.unknown)
        # The table may be a small panel, and the sets may be few.
        share = max(len(match.places) / max(listed, 1), match.covered / max(self.genes.num_rows, 1))
        examples = (
            f"The sets' ids look like {listing(match.unknown[:3])}, and the table's like "
            f"{listing(self.genes.column(0)[:3].to_pylist())}."
        )
        matched = f"{len(match.places):,} of the {listed:,} genes in the sets match the table"
        if share < LEAST_MATCHED:
            raise DataError(
                f"Only {matched}. {examples} Use sets of this organism. If their ids are of another kind, "
                "give the genome's annotation with --gtf, or add a column of them with `annotate --table`."
            )
        for note in match.notes:
            log.info(note)
        if share < 0.5:
            log.warning(f"Only {matched}. {examples}")
        else:
            log.info(f"{matched}, and cover {match.covered:,} of its {self.genes.num_rows:,} genes.")

    def _by_other_ids(self, ids: Sequence[str]) -> Places:
        known = self._other_ids
        found = ((name, known.get(name) or known.get(VERSION.sub("", name))) for name in ids if known)
        return {name: rows for name, rows in found if rows}

    def _by_stems(self, ids: Sequence[str]) -> Places:
        stems = {name: stems for name in ids if (stems := _stems(name))}
        every = list({stem: None for each in stems.values() for stem in each})
        known = self._by_other_ids(every) | gene_places(self.genes, every)
        found = (
            (name, next((known[stem] for stem in each if stem in known), None))
            for name, each in stems.items()
        )
        return {name: rows for name, rows in found if rows}

    def _by_capitals(self, ids: Sequence[str]) -> Places:
        spellings: dict[str, set[str]] = {}
        for column in (0, symbol_column(self.genes)):
            for name in self.genes.column(column).to_pylist():
                spellings.setdefault(name.upper(), set()).add(name)
        spelt = {name: min(spellings[name]) for name in ids if len(spellings.get(name, ())) == 1}
        places = gene_places(self.genes, list(spelt.values()))
        return {name: places[spelling] for name, spelling in spelt.items()}

    @cached_property
    def _other_ids(self) -> Mapping[str, list[int]]:
        """From the table's further columns of ids, its ids without NCBI's `gene-`, and the annotation."""
        ids = self.genes.column(0).to_pylist()
        pairs = [(name[5:], [row]) for row, name in enumerate(ids) if name.startswith(("gene-", "gene:"))]
        for column in self.genes.schema.names[1:]:
            is_text = not pa.types.is_floating(self.genes.schema.field(column).type)
            if is_text and OTHER_ID_HEADING.fullmatch(bare_name(column)):
                cells = enumerate(self.genes.column(column).to_pylist())
                pairs += [(name.strip(), [row]) for row, cell in cells for name in re.split("[;,]", cell)]
        if self._gtf is not None:
            pairs += _annotated_ids(self.genes, self._gtf)
        known: dict[str, list[int]] = {}
        for name, rows in pairs:
            for spelling in {name, VERSION.sub("", name)} - {""}:
                known.setdefault(spelling, []).extend(rows)
        return known


def _annotated_ids(genes: pa.Table, gtf: pa.Table) -> list[tuple[str, list[int]]]:
    """Return each id of a gene, its transcripts and its proteins, with the gene's rows."""
    own: dict[str, list[str]] = {}
    products: dict[str, list[str]] = {}
    for row in gtf.to_pylist():
        own.setdefault(row["gene_id"], []).extend(filter(None, (row["gene"], row.get("gene_name"))))
        products[row["gene_id"]] = row.get(PRODUCT_IDS, "").split()
    places = gene_places(genes, list({name: None for names in own.values() for name in names}))
    rows = {gene: next((places[name] for name in names if name in places), []) for gene, names in own.items()}
    return [(name, rows[gene]) for gene in own if rows[gene] for name in {*own[gene], *products[gene]}]


def _stems(name: str) -> list[str]:
    """Return the shorter ids that may be this one's gene, the longest first."""
    stems = [PREFIX.sub("", name)]
    while (shorter := SUFFIX.sub("", stems[-1])) != stems[-1]:
        stems.append(shorter)
    if "evm.model." in name:  # EVidenceModeler's gene is the `TU` of its `model`.
        stems += [stem.replace("evm.model.", "evm.TU.") for stem in stems]
    if name.count("|") == 2:  # UniProt's sp|P04637|P53_HUMAN
        stems.append(name.split("|")[1])
    return [stem for stem in stems if stem and stem != name]
