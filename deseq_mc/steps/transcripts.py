"""Sum transcript estimates by gene."""

import logging
import re

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, listing
from deseq_mc.model.columns import codes_of, text_of
from deseq_mc.stats.samples.length_scaling import gene_lengths, sum_by_gene
from deseq_mc.steps.identifiers import best_column

log = logging.getLogger(__name__)

NOTABLE_LOSS = 0.05  # of the reads
GENE_ID_HEADING = re.compile(r"gene(?!.*(?:name|symbol|type))", re.I)


def summed_by_gene(
    features: pa.Table, tx2gene: pa.Table, counts: Floats, tpm: Floats, lengths: Floats
) -> tuple[pa.Table, tuple[Floats, Floats, Floats]]:
    """The genes in order of first appearance, with their counts, TPM and lengths."""
    transcripts = features.column(0).to_pylist()
    genes = _genes_of(transcripts, tx2gene)
    known = np.array([bool(gene) for gene in genes])
    _report_unknown(transcripts, known, counts, tx2gene)
    codes, names = codes_of(text_of([gene for gene in genes if gene]))
    counts, tpm, lengths = counts[:, known], tpm[:, known], lengths[:, known]
    sums = sum_by_gene(counts, codes), sum_by_gene(tpm, codes), gene_lengths(tpm, lengths, codes)
    return pa.Table.from_arrays([text_of(names)], ["gene"]), sums


def _genes_of(transcripts: list[str], tx2gene: pa.Table) -> list[str]:
    key, matches = best_column(transcripts, tx2gene)
    others = [name for position, name in enumerate(tx2gene.column_names) if position != key]
    genes = tx2gene.column(next(filter(GENE_ID_HEADING.search, others), others[0])).to_pylist()
    gene_of: dict[str | None, str] = {}
    needed = set(matches)
    for transcript, gene in zip(tx2gene.column(key).to_pylist(), genes, strict=True):
        if transcript in needed and gene not in ("", "NA") and gene_of.setdefault(transcript, gene) != gene:
            raise DataError(
                f"--tx2gene gives transcript '{transcript}' two genes, '{gene_of[transcript]}' and '{gene}'. "
                "Keep one of those rows."
            )
    return [gene_of.get(match, "") for match in matches]


def _report_unknown(transcripts: list[str], known: np.ndarray, counts: Floats, tx2gene: pa.Table) -> None:
    if not known.any():
        raise DataError(
            f"None of the transcripts ({listing(transcripts[:3])}, ...) is in --tx2gene, whose ids are like "
            f"{listing(tx2gene.column(0)[:3].to_pylist())}. Use the annotation that the index was built from."
        )
    if not known.all():
        unknown = [transcripts[i] for i in np.flatnonzero(~known)]
        lost = counts[:, ~known].sum() / max(counts.sum(), 1)
        log.log(
            logging.WARNING if lost > NOTABLE_LOSS else logging.INFO,
            f"Left out {len(unknown):,} transcripts, with {lost:.1%} of the reads, that have no gene in "
            f"--tx2gene: {listing(unknown, most=3)}.",
        )
