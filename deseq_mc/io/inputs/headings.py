"""What the names of columns mean. The patterns apply to a name's `plain_name`."""

import re
from collections.abc import Sequence

from deseq_mc.model.names import made_unique
from deseq_mc.model.numbers import is_number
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
    r"x?|unnamed_0|\D*(?:gene|name|symbol|feature|transcript|locus|ensembl|entrez|target|peak|probe|sgrna|guide)\D*"
    r"|(?:\D*_)?(?:ids?|tags?|rows?|index)"
)
GENE_HEADING = re.compile(r"(?:ensembl_|entrez_?)?genes?(?:_?ids?)?|ids?")
ROW_HEADING = re.compile(r"|x|x_?1|v1|1|unnamed_0|index|no|nr|rank|row(?:_?(?:names?|numbers?|id))?")
DESCRIPTIVE = re.compile(
    r"(?<![a-z])(?:chr|seqnames?$|strand|start|end|stop|class|category)|type$|description"
)
STABLE_GENE_ID = re.compile(r"ENS[A-Z]*[GT]\d{11}|FBgn\d{7}|WBGene\d{8}|AT\dG\d{5}|Y[A-P][LR]\d{3}[CW]")
# Row numbers that a filter has thinned stay below this multiple of the rows, or below the size of an
# annotation. Of a few dozen Entrez ids, some are above both.
MOST_THINNING, LARGEST_ANNOTATION, FEW_DOZEN = 20, 100_000, 30


def plain_name(name: str) -> str:
    """In lower case, with `_` between the words."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def names_ids(heading: str) -> bool:
    return bool(ID_HEADING.fullmatch(plain_name(heading)))


def numbers_rows(heading: str) -> bool:
    """Whether R, pandas or a typist would put this above the numbers of the rows."""
    return bool(ROW_HEADING.fullmatch(plain_name(heading)))


def are_row_numbers(values: Sequence[str]) -> bool:
    largest = max(MOST_THINNING * len(values), LARGEST_ANNOTATION if len(values) >= FEW_DOZEN else 0)
    return all(value.isdecimal() and int(value) <= largest for value in values)


def names_samples(heading: str) -> bool:
    return bool(re.fullmatch(r"samples?(?:_?(?:ids?|names?))?", plain_name(heading)))


def attribute_names(names: Sequence[str], columns: Sequence[Sequence[str]]) -> list[str]:
    """htseq-count does not name its attributes. One whose words differ from gene to gene is the name."""
    named = list(names)
    for position, values in enumerate(columns):
        filled = [value for value in values if value]
        is_name = 2 * len({value for value in filled if not is_number(value)}) > len(filled)
        if not named[position].strip():
            named[position] = "gene_name" if is_name and "gene_name" not in named else "attribute"
    return text_column_names(named)


def text_column_names(names: list[str]) -> list[str]:
    """These columns follow the genes into the results, whose own names they must not take."""
    return made_unique(
        [name.strip() or "text" for name in names], ("gene", *NUMBER_COLUMNS, *LABEL_COLUMNS, *FIT_NAMES)
    )
