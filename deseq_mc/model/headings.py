"""The one vocabulary of headings: what the name of a column says about its content."""

import re
from collections.abc import Sequence

from deseq_mc.model.names import made_unique
from deseq_mc.model.numbers import is_number
from deseq_mc.model.results import LABEL_COLUMNS, NUMBER_COLUMNS

# Tables of counts. These patterns apply to a heading's `plain_name`.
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
# The samples and the counts of a long table, also as pandas' melt and R's pivot_longer head them.
LONG_SAMPLE_HEADING = re.compile(r"(?:samples?|library|run)(?:_?(?:id|name))?|variable")
LONG_COUNT_HEADING = re.compile(r"(?:(?:raw|read|num|est|expected)_?)?(?:counts?|reads)|values?|n|expression")
# Headings that describe genes, and that people also give to samples.
SUMS = ("total", "sum", "mean", "average")
PLACES = ("pos", "start", "end", "stop", "tss")
GENE_FACT_OR_SAMPLE = (*SUMS, *PLACES, "gc")
CHROMOSOME = re.compile(r"chr|seqname|seqid|contig|scaffold")
STABLE_GENE_ID = re.compile(r"ENS[A-Z]*[GT]\d{11}|FBgn\d{7}|WBGene\d{8}|AT\dG\d{5}|Y[A-P][LR]\d{3}[CW]")
# Row numbers that a filter has thinned stay below this multiple of the rows, or below the size of an
# annotation. Of a few dozen Entrez ids, some are above both.
MOST_THINNING, LARGEST_ANNOTATION, FEW_DOZEN = 20, 100_000, 30

# Gene symbols, by `bare_name`, the best first.
SYMBOL_HEADINGS = ("genename", "genesymbol", "symbol", "hgncsymbol", "mgisymbol", "externalgenename", "name")
# Further ids of a gene, by `bare_name`. A column of lengths must not be taken for Entrez ids.
OTHER_ID_HEADING = re.compile(
    r"(?!.*(?:length|count|start|end$|type))"
    r".*(?:entrez|ensembl|uniprot|swissprot|refseq|protein|peptide|transcript|locus|geneid).*"
)

# Lists of genes, as typed: `IDS`, `Ids` and `ids` are genes of animals, and `X` is one of viruses.
GENE_LIST_HEADING = re.compile(r"(?i:genes?(?:[ _.]?(?:ids?|names?))?|id|symbols?)|IDs|x")

# What heads the ids in a list of genes or cells beside a Matrix Market file, as typed.
CELL_LIST_HEADING = re.compile(
    r"|x|V1|(?i:bc_wells|id|(?:barcode|cell|gene|feature|ensembl)s?"
    r"(?:[ _.]?(?:gene_?)?(?:id|name|symbol|barcode)s?)?)"
)

# Tables of transcripts and their genes, as typed. The first of these that some heading has decides.
PARENT_GENE_HEADINGS = (r"gene(?!.*(?:name|symbol))|locus|ensg|entrez", r"gene|symbol")
TRANSCRIPT_FACT = re.compile(
    r"type|descr|product|chr|strand|start|(?<![a-z])end|length|(?<!id.)version|source|synonym|transcript|^tx|protein",
    re.I,
)

# Tables of gene sets: any of their headings, as typed.
SET_WORD = r"(?:gene|term|set|symbol|id|go|pathway|name)(?:s|id|name)?"
SET_TABLE_HEADING = re.compile(rf"#query\w*|V\d|(?:\D*[\W_])?{SET_WORD}(?:[\W_]\D*)?", re.IGNORECASE)
# No set is called this, whereas many are called `Wnt pathway`.
SURE_SET_TABLE_HEADING = re.compile(rf"#query\w*|V\d|#?(?:\D*[\W_]ids?|(?:{SET_WORD}[\W_]?){{1,4}})", re.I)
# The column of the sets, by `bare_name`. The first pattern that a table has wins.
SET_HEADINGS = (
    r"(?:gene)?sets?|gsname",
    r"go(?:slimgoa)?(?:term)?(?:s|ids?|accessions?)?",
    r"(?:kegg|reactome)?(?:term|pathway|category)(?:s|ids?|accession)?",
)
# What heads the name beside an accession. eggNOG's `Description` is a gene's, and is not one of them.
SET_NAME_HEADING = r"(?:go|goslimgoa|set|gs|pathway|term|goterm)(?:name|description)|name1006|term|goterm"
# The column in which an annotation says NOT.
QUALIFIER_HEADING = r"qualifiers?|negation|relation"

# Sample sheets, for `is_headed`.
SUBJECT_WORDS = (
    "subject|subj|donor|patient|participant|person|individual|indiv|ind|animal|mouse|rat|plant|litter|"
    "family|pair|clone|culture|cage|replicate|rep|id|volunteer|pig|cow|calf|sheep|horse|dog|monkey|bird|fish|"
    "tree|colony|tank|pen|flask|dish"
)
FACTOR_WORDS = "condition|group|treatment|drug|genotype|strain|tissue|arm"
BATCH_WORDS = "batch|block|plate|lane|run|site|date"
CONTROL_WORDS = (
    "control|ctrl|ctl|wt|wild ?type|mock|untreated|uninfected|unstimulated|vehicle|dmso|placebo|sham|healthy"
)
SERIES_WORDS = "time|timepoint|minute|hour|day|week|month|year|visit|stage|dose|age"


def plain_name(name: str) -> str:
    """Return a heading in lower case, with `_` between its words."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def bare_name(name: str) -> str:
    """Return a heading's letters and digits alone, in lower case."""
    return plain_name(name).replace("_", "")


def is_headed(name: str, words: str) -> bool:
    """Tell whether a heading ends in one of these words: `DonorID` holds donors, and `donor_age` does not."""
    return bool(re.search(rf"\b(?:{words})s? ?(?:id|n|no|nr|num|number|name|code)?$", " ".join(_words(name))))


def names_series(heading: str) -> bool:
    """Tell whether a heading speaks of ordered steps, such as times or doses."""
    return any(re.fullmatch(f"(?:{SERIES_WORDS})s?", word) for word in _words(heading))


def names_control(level: str) -> bool:
    """Tell whether a level is named like a control, as `WT`, `siCtrl` and `mock_6h` are."""
    return bool(re.search(rf"\b(?:{CONTROL_WORDS})s?\b", " ".join(_words(level))))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def names_ids(heading: str) -> bool:
    """Tell whether a heading could stand above the ids of genes or other features."""
    return bool(ID_HEADING.fullmatch(plain_name(heading)))


def numbers_rows(heading: str) -> bool:
    """Tell whether R, pandas or a typist would put this heading above the numbers of the rows."""
    return bool(ROW_HEADING.fullmatch(plain_name(heading)))


def are_row_numbers(values: Sequence[str]) -> bool:
    """Tell whether these values are small enough to number the rows, even after a filter."""
    largest = max(MOST_THINNING * len(values), LARGEST_ANNOTATION if len(values) >= FEW_DOZEN else 0)
    return all(value.isdecimal() and int(value) <= largest for value in values)


def counts_off(values: Sequence[str]) -> bool:
    """Tell whether these values count the rows one by one, from 1 as R does or from 0 as pandas does."""
    return any(list(values) == list(map(str, range(start, start + len(values)))) for start in (0, 1))


def names_samples(heading: str) -> bool:
    """Tell whether a heading is a spelling of `sample` or `sample_id`."""
    return bool(re.fullmatch(r"samples?(?:_?(?:ids?|names?))?", plain_name(heading)))


def attribute_names(names: Sequence[str], columns: Sequence[Sequence[str]]) -> list[str]:
    """Name the attributes that htseq-count leaves unnamed. One that differs by gene is the gene's name."""
    named = list(names)
    for position, values in enumerate(columns):
        filled = [value for value in values if value]
        is_name = 2 * len({value for value in filled if not is_number(value)}) > len(filled)
        if not named[position].strip():
            named[position] = "gene_name" if is_name and "gene_name" not in named else "attribute"
    return text_column_names(named)


def text_column_names(names: list[str]) -> list[str]:
    """Rename text columns that would clash with the columns of the results, into which they follow."""
    return made_unique(
        [name.strip() or "text" for name in names], ("gene", *NUMBER_COLUMNS, *LABEL_COLUMNS, *FIT_NAMES)
    )
