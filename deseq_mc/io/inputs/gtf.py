"""Genes and transcripts from a GTF or GFF3 file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from urllib.parse import unquote

from deseq_mc.errors import DataError
from deseq_mc.io.streams import Source
from deseq_mc.io.tabular.text_input import line_blocks

Attributes = dict[str, str]
Features = Iterator[tuple[str, str]]  # each one's type and attributes

ANNOTATION_LINE = re.compile(
    rb"##gff-version|##sequence-region"
    rb"|(?:^|[\r\n])[^#\t\r\n][^\t\r\n]*(?:\t[^\t\r\n]*){2}\t\d+\t\d+\t[^\t]*\t[-+.?]\t"
)
GFF3_ATTRIBUTES = re.compile(r"\s*[^\s=;]+=")
GTF_ATTRIBUTE = re.compile(r'([^\s;]+) +(?:"([^"]*)"|([^\s;]+))')
GTF_GENE, GTF_TRANSCRIPT = (
    re.compile(rf'{key}(?<![^\s;]{key}) +"?([^";]*)')  # not ref_gene_id
    for key in ("gene_id", "transcript_id")
)
PROTEIN = re.compile(r'protein_id(?:=| +"?)([^";]+)')
PARENT = re.compile(r"Parent=([^;,]*)")
ENTREZ = re.compile(r"\bGeneID:(\d+)")
# Ensembl and NCBI write a feature's kind before its id; counters and quantifiers often drop it.
KIND_PREFIX = re.compile(r"^(?:gene|transcript|rna)[:-]")
VARIANT = re.compile(r",? (?:transcript variant|isoform) \S+$")
PARTS = ("exon", "five_prime_UTR", "three_prime_UTR", "UTR", "start_codon", "stop_codon", "intron")
NO_GENES = (
    "region",
    "chromosome",
    "scaffold",
    "contig",
    "supercontig",
    "biological_region",
    "cDNA_match",
    "match",
)
# Our columns, and the attributes that can fill each, the best first.
GENE_COLUMNS = {
    "gene_name": ("gene_name", "gene_symbol", "gene", "Name", "ref_gene_name"),
    "gene_biotype": ("gene_biotype", "gene_type", "biotype"),
    "description": ("description", "product"),
}


@dataclass
class Gene:
    """One placement of a gene. RefSeq places some again, on other scaffolds and under other ids."""

    id: str
    aliases: list[str] = field(default_factory=list)
    entrez: str = ""
    attributes: Attributes = field(default_factory=dict)
    transcripts: list[str] = field(default_factory=list)  # every id that they go by
    proteins: list[str] = field(default_factory=list)

    def values(self) -> list[str]:
        """Return the gene's text for each of GENE_COLUMNS. A product loses its transcript's number."""
        known = self.attributes | {"product": VARIANT.sub("", self.attributes.get("product", ""))}
        return [next(filter(None, map(known.get, keys)), "") for keys in GENE_COLUMNS.values()]

    def learn(self, attributes: Attributes) -> None:
        """Take the attributes that the gene still lacks."""
        if attributes.get("Name") == attributes.get("product"):  # Bakta repeats the product as the name.
            attributes = attributes | {"Name": ""}
        for key in chain.from_iterable(GENE_COLUMNS.values()):
            if attributes.get(key):
                self.attributes.setdefault(key, attributes[key])


def is_annotation(source: Source) -> bool:
    """Tell whether a file starts as a GTF or GFF3 does."""
    return bool(ANNOTATION_LINE.search(source.head))


def read_genes(source: Source) -> list[Gene]:
    """Read the genes of a GTF or GFF3.

    Where a gene is placed several times, the later placements add a number to its id. All of them get the id
    of the main one.
    """
    is_gff3, features = _features(source)
    genes = _gff3_genes(features) if is_gff3 else _gtf_genes(features)
    main_ids: dict[str, str] = {}
    for gene in sorted(genes, key=lambda gene: len(gene.id)):
        name = gene.attributes.get("Name", "")
        is_numbered = name and re.fullmatch(r"(?:-\d+)?", gene.id.removeprefix(name))
        if identity := gene.entrez or (is_numbered and f"name {name}"):
            gene.id = main_ids.setdefault(identity, gene.id)
    return genes


def _features(source: Source) -> tuple[bool, Features]:
    """Whether the file is GFF3, and its features."""
    if not is_annotation(source):
        raise DataError(
            f"{source.name} is neither GTF nor GFF3: it has no lines of nine tab-separated columns. "
            "For a table of genes, use --table."
        )
    features = _feature_lines(source)
    leading = []
    for kind, text in features:
        leading.append((kind, text))
        if text.strip(". "):
            break
    return bool(leading and GFF3_ATTRIBUTES.match(leading[-1][1])), chain(leading, features)


def _feature_lines(source: Source) -> Features:
    lines = (line for block in line_blocks(source) for line in block.splitlines())
    for number, line in enumerate(lines, 1):
        fields = line.split(b"\t", 8)
        if len(fields) == 9 and not line.startswith(b"#"):
            yield fields[2].decode(), fields[8].decode()
        elif line.startswith((b"##FASTA", b">")):
            return
        elif line.strip() and not line.startswith((b"#", b"track", b"browser")):
            raise DataError(
                f"Line {number} of {source.name} has {len(fields)} of a feature's 9 columns. "
                "The file may be cut short; fetch it again."
            )


def _gtf_genes(features: Features) -> list[Gene]:
    """Attributes are read from a gene's first line, and from a later one that has what that lacked."""
    genes: dict[str, Gene] = {}
    lacking: dict[str, list[str]] = {}
    for kind, text in features:
        if not (match := GTF_GENE.search(text)) or not (name := match[1]):
            continue
        if is_new := name not in genes:
            genes[name], lacking[name] = Gene(name, [name], _entrez(text)), ["gene_name ", "product "]
        gene = genes[name]
        if is_new or any(map(text.__contains__, lacking[name])):
            gene.learn({key: quoted or bare for key, quoted, bare in GTF_ATTRIBUTE.findall(text)[::-1]})
            lacking[name] = [key for key in lacking[name] if key not in text]
        if (match := GTF_TRANSCRIPT.search(text)) and match[1] and match[1] not in gene.transcripts[-1:]:
            gene.transcripts.append(match[1])
        if kind == "CDS" and (match := PROTEIN.search(text)) and match[1] not in gene.proteins[-1:]:
            gene.proteins.append(match[1])
    return list(genes.values())


def _gff3_genes(features: Features) -> list[Gene]:
    """A gene is whatever has no parent: bacterial annotations may have only a CDS for one."""
    genes: dict[str, Gene] = {}
    children: dict[str, tuple[str, list[str], str]] = {}  # by ID: the parent, the ids and the product
    owners: dict[str, str] = {}  # of each protein: its transcript, or its gene
    for kind, text in features:
        if kind == "CDS" and (protein := PROTEIN.search(text)) and protein[1] not in owners:
            owners[protein[1]] = _parent(text) or _gff3_attributes(text).get("ID", "")
        if kind in NO_GENES or (kind in PARTS and "Parent=" in text):
            continue
        if kind == "CDS" and "product=" not in text and _parent(text) in children:
            continue  # Most lines are such, and they add nothing to their transcript.
        attributes = _gff3_attributes(text)
        own, parent = attributes.get("ID", ""), _parent(text)
        if parent and not kind.endswith("gene"):
            children.setdefault(
                own or parent + " ",
                (parent, _ids(attributes, "transcript_id"), attributes.get("product", "")),
            )
        elif aliases := _ids(attributes, "gene_id", "locus_tag"):
            name = attributes.get("gene_id") or KIND_PREFIX.sub("", aliases[0])
            genes.setdefault(aliases[0], Gene(name, aliases, _entrez(text))).learn(attributes)
    for parent, ids, product in children.values():
        # A CDS belongs to a transcript, and a mature miRNA to its primary transcript.
        if parent in children and parent not in genes:
            parent = children[parent][0]
        if parent not in genes:  # The file lists only transcripts.
            genes[parent] = Gene(KIND_PREFIX.sub("", parent), _ids({"ID": parent}))
        genes[parent].transcripts += ids
        genes[parent].learn({"product": product})
    for name, owner in owners.items():
        if gene := genes.get(owner) or (owner in children and genes.get(children[owner][0])):
            gene.proteins.append(name)
    return list(genes.values())


def _gff3_attributes(text: str) -> Attributes:
    pairs = (pair.partition("=") for pair in text.split(";"))
    return {name.strip(): unquote(value) if "%" in value else value for name, _, value in pairs}


def _parent(text: str) -> str:
    return unquote(match[1]) if (match := PARENT.search(text)) else ""


def _entrez(text: str) -> str:
    return match[1] if (match := ENTREZ.search(text)) else ""


def _ids(attributes: Attributes, *keys: str) -> list[str]:
    own = attributes.get("ID", "")
    ids = [own, KIND_PREFIX.sub("", own), *(attributes.get(key, "") for key in keys)]
    return list(filter(None, dict.fromkeys(ids)))
