"""Sum transcripts by gene, for `import`. The data show which columns of `--tx2gene` are which."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, listing
from deseq_mc.model.columns import codes_of, text_of
from deseq_mc.model.genes import NO_SYMBOL, VERSION, best_column
from deseq_mc.model.headings import PARENT_GENE_HEADINGS, TRANSCRIPT_FACT
from deseq_mc.stats.samples.size_factors import gene_lengths, sum_by_gene

log = logging.getLogger(__name__)

NOTABLE_LOSS = 0.05  # of the reads
MOST_TRANSCRIPTS = 100  # of an average gene


def summed_by_gene(
    features: pa.Table, tx2gene: pa.Table, counts: Floats, tpm: Floats, lengths: Floats
) -> tuple[pa.Table, tuple[Floats, Floats, Floats]]:
    """Return the genes in order of first appearance, with their counts, TPM and lengths."""
    transcripts = features.column(0).to_pylist()
    genes = _genes_of(transcripts, tx2gene)
    known = np.array([bool(gene) for gene in genes])
    _report_unknown(transcripts, known, counts)
    codes, names = codes_of(text_of([gene for gene in genes if gene]))
    counts, tpm, lengths = counts[:, known], tpm[:, known], lengths[:, known]
    sums = sum_by_gene(counts, codes), sum_by_gene(tpm, codes), gene_lengths(tpm, lengths, codes)
    return pa.Table.from_arrays([text_of(names)], ["gene"]), sums


def _genes_of(transcripts: list[str], tx2gene: pa.Table) -> list[str]:
    key, matches = best_column(transcripts, tx2gene)
    if not any(matches):
        raise DataError(
            f"None of the transcripts ({listing(transcripts[:3])}, ...) is in --tx2gene, whose ids are like "
            f"{listing(tx2gene.column(0)[:3].to_pylist())}. Use the annotation that the index was built from."
        )
    columns = tx2gene.to_pydict()
    keys = columns.pop(tx2gene.column_names[key])
    name = _gene_column(keys, columns)
    gene_of: dict[str | None, str] = {}
    needed = set(matches)
    for transcript, gene in zip(keys, columns[name], strict=True):
        if transcript in needed and gene not in NO_SYMBOL and gene_of.setdefault(transcript, gene) != gene:
            raise DataError(
                f"--tx2gene gives transcript '{transcript}' two genes, '{gene_of[transcript]}' and '{gene}'. "
                "Keep one of those rows."
            )
    example = next(iter(gene_of.values()), "")
    log.info(f"Summed the transcripts by the column '{name}', into genes such as '{example}'.")
    return [gene_of.get(match, "") for match in matches]


def _gene_column(transcripts: list[str], columns: dict[str, list[str]]) -> str:
    possible = [name for name, values in columns.items() if _may_be_genes(name, values, transcripts)]
    for heading in PARENT_GENE_HEADINGS:
        if named := [name for name in possible if re.search(heading, name, re.I)]:
            # Another database's ids are missing for some genes, and a version alone tells few apart.
            return max(named, key=lambda name: len(set(columns[name]) - set(NO_SYMBOL)))
    possible = [name for name in possible if not _repeats_ids(columns[name], transcripts)] or possible
    # Without headings the genes come next, as for tximport, unless only a later column groups anything.
    groups = [len(set(columns[name])) < len(set(transcripts)) for name in possible]
    if possible and (groups[0] or not any(groups)):
        return possible[0]
    raise DataError(
        f"Cannot tell which column of --tx2gene holds the genes: {listing(columns)} start with "
        f"{listing(next(iter(values), '') for values in columns.values())}. Give it the heading 'gene_id'."
    )


def _may_be_genes(heading: str, values: list[str], transcripts: list[str]) -> bool:
    if heading == "gene_id":
        return True
    genes = set(values) - set(NO_SYMBOL)
    is_prose = 2 * sum(" " in gene for gene in genes) >= len(genes)
    is_coarse = len(genes) * MOST_TRANSCRIPTS < len(set(transcripts))
    return not (TRANSCRIPT_FACT.search(heading) or is_prose or is_coarse)


def _repeats_ids(values: Sequence[str], transcripts: Sequence[str]) -> bool:
    return all(VERSION.sub("", a) == VERSION.sub("", b) for a, b in zip(values, transcripts, strict=True))


def _report_unknown(transcripts: list[str], known: np.ndarray, counts: Floats) -> None:
    if not known.any():
        raise DataError("--tx2gene has no gene for any of the transcripts. Fill in its column of genes.")
    if not known.all():
        unknown = [transcripts[i] for i in np.flatnonzero(~known)]
        lost = counts[:, ~known].sum() / max(counts.sum(), 1)
        log.log(
            logging.WARNING if lost > NOTABLE_LOSS else logging.INFO,
            f"Left out {len(unknown):,} transcripts, with {lost:.1%} of the reads, that have no gene in "
            f"--tx2gene: {listing(unknown, most=3)}.",
        )
