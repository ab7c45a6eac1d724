"""What the names of columns mean. The patterns apply to a name's `plain_name`."""

import re

from deseq_mc.model.names import made_unique
from deseq_mc.model.results import LABEL_COLUMNS, NUMBER_COLUMNS

FIT_NAMES = {"baseMean", "dispGeneEst", "dispFit", "dispersion"}
FEATURECOUNTS = ["chr", "start", "end", "strand", "length"]
MEASURE = re.compile(
    r"(?:(?:gene|transcript|tx|exon|exonic|cds|feature|effective|eff|coding|union|mean|total|merged)_?)*"
    r"(?:length|len|width|size)s?(?:_?(?:bp|kb|nt))?"
    r"|(?:percent(?:age)?_?)?(?:gene_?)?gc(?:_?(?:content|percent|pct))?"
    r"|(?:row_?)?(?:total|sum|mean|average)s?(?:_?(?:counts?|reads))?|grand_total"
    r"|(?:\D*_)?length(?:_\D*)?"
)
ANNOTATION = re.compile(
    r"(?:(?:gene|tx|transcript|feature|chrom|ncbi|ensembl|hgnc|mgi|refseq|external)_?)*"
    r"(?:chr|chrom|chromosome|seqnames?|seqid|contig|scaffold|start|end|stop|strand|pos|position|tss"
    r"|entrez(?:_?gene)?|tax|taxon|symbol|name|description|notes?|comments?|remarks?|biotype|version|id|gene|locus)"
    r"(?:_?(?:ids?|name|position|pos|bp))?"
    r"|\D*(?:chromosome|entrez|biotype)\D*"
)
ID_HEADING = re.compile(
    r"x?|unnamed_0|\D*(?:gene|name|symbol|feature|transcript|locus|ensembl|entrez|target|peak)\D*"
    r"|(?:\D*_)?(?:ids?|tags?|rows?|index)"
)
GENE_HEADING = re.compile(r"(?:ensembl_|entrez_?)?genes?(?:_?ids?)?|ids?")


def plain_name(name: str) -> str:
    """In lower case, with `_` between the words."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def names_ids(heading: str) -> bool:
    return bool(ID_HEADING.fullmatch(plain_name(heading)))


def names_samples(heading: str) -> bool:
    return bool(re.fullmatch(r"samples?(?:_?(?:ids?|names?))?", plain_name(heading)))


def text_column_names(names: list[str]) -> list[str]:
    """These columns follow the genes into the results, whose own names they must not take."""
    return made_unique(
        [name.strip() or "text" for name in names], ("gene", *NUMBER_COLUMNS, *LABEL_COLUMNS, *FIT_NAMES)
    )
