"""Genes and transcripts from a GTF or GFF3 file."""

import re
from collections.abc import Iterator
from itertools import chain
from urllib.parse import unquote

from deseq_mc.errors import DataError
from deseq_mc.io.streams import Source
from deseq_mc.io.tabular.text_input import line_blocks

Attributes = dict[str, str]

FEATURE_LINE = re.compile(rb"(?:^|[\r\n])[^#\t\r\n][^\t\r\n]*(?:\t[^\t\r\n]*){2}\t\d+\t\d+\t[^\t]*\t[-+.?]\t")
GFF3_ATTRIBUTES = re.compile(r"\s*[^\s=;]+=")
GTF_ATTRIBUTE = re.compile(r'([^\s;]+) +(?:"([^"]*)"|([^\s;]+))')
# Ensembl and NCBI write a feature's kind before its id; counters and quantifiers often drop it.
KIND_PREFIX = re.compile(r"^(?:gene|transcript|rna)[:-]")
PARTS = ("exon", "CDS", "five_prime_UTR", "three_prime_UTR", "UTR", "start_codon", "stop_codon", "intron")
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
    "gene_name": ("gene_name", "gene_symbol", "gene", "Name"),
    "gene_biotype": ("gene_biotype", "gene_type", "biotype"),
    "description": ("description",),
}


def is_annotation(source: Source) -> bool:
    return bool(FEATURE_LINE.search(source.head))


def read_genes(source: Source) -> dict[str, list[str]]:
    """For every id that a gene goes by, its values of GENE_COLUMNS."""
    is_gff3, features = _features(source)
    genes: dict[str, list[str]] = {}
    for ids, attributes in (
        _gff3_genes(features) if is_gff3 else _gtf_records(features, "gene_id", "gene_name")
    ):
        values = [
            next((attributes[key] for key in keys if key in attributes), "") for keys in GENE_COLUMNS.values()
        ]
        for gene in ids:
            genes[gene] = [old or new for old, new in zip(genes.get(gene, values), values, strict=True)]
    return genes


def read_transcripts(source: Source) -> dict[str, str]:
    """For every id that a transcript goes by, its gene's id."""
    is_gff3, features = _features(source)
    if not is_gff3:
        records = _gtf_records(features, "transcript_id", "gene_id")
        return {ids[0]: attributes["gene_id"] for ids, attributes in records if "gene_id" in attributes}
    return _gff3_transcripts([_gff3_attributes(text) for kind, text in features if kind not in PARTS])


def _features(source: Source) -> tuple[bool, Iterator[tuple[str, str]]]:
    """Whether the file is GFF3, and each feature's type and attributes."""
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


def _feature_lines(source: Source) -> Iterator[tuple[str, str]]:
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


def _gtf_records(
    features: Iterator[tuple[str, str]], key: str, wanted: str
) -> Iterator[tuple[list[str], Attributes]]:
    """The first line of each id, and a later one if only that has the wanted attribute."""
    identifier = re.compile(rf'{key}(?<![^\s;]{key}) +"?([^";]*)')  # not ref_gene_id
    settled: dict[str, bool] = {}
    for _, text in features:
        if not (match := identifier.search(text)) or not match[1]:
            continue
        if match[1] not in settled or (not settled[match[1]] and wanted in text):
            settled[match[1]] = wanted in text
            yield (
                [match[1]],
                {name: quoted or bare for name, quoted, bare in GTF_ATTRIBUTE.findall(text)[::-1]},
            )


def _gff3_attributes(text: str) -> Attributes:
    pairs = (pair.partition("=") for pair in text.split(";"))
    return {name.strip(): unquote(value) for name, _, value in pairs}


def _gff3_genes(features: Iterator[tuple[str, str]]) -> Iterator[tuple[list[str], Attributes]]:
    """Whatever has no parent: bacterial annotations may have only a CDS for a gene."""
    for kind, text in features:
        if kind not in NO_GENES and ("Parent=" not in text or kind.endswith("gene")):
            attributes = _gff3_attributes(text)
            entrez = re.findall(r"\bGeneID:(\d+)", attributes.get("Dbxref", ""))
            yield [*_ids(attributes, "gene_id", "locus_tag"), *entrez], attributes


def _gff3_transcripts(records: list[Attributes]) -> dict[str, str]:
    genes = {record["ID"]: record.get("gene_id") for record in records if "ID" in record}
    parents = {
        record["ID"]: record["Parent"].split(",")[0]
        for record in records
        if {"ID", "Parent"} <= record.keys()
    }
    transcripts: dict[str, str] = {}
    for record in records:
        if parent := parents.get(record.get("ID", "")):
            gene = parents.get(parent, parent)  # A mature miRNA's parent is its primary transcript.
            transcripts |= dict.fromkeys(
                _ids(record, "transcript_id"), genes.get(gene) or KIND_PREFIX.sub("", gene)
            )
    return transcripts


def _ids(attributes: Attributes, *keys: str) -> list[str]:
    own = attributes.get("ID", "")
    return list(filter(None, [own, KIND_PREFIX.sub("", own), *(attributes.get(key) for key in keys)]))
