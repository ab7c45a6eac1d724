"""Scale a merged table of estimated counts for transcript length, as `import` does."""

import logging
from dataclasses import replace

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.genes import match_ids
from deseq_mc.model.history import last_settings
from deseq_mc.model.names import match_samples
from deseq_mc.model.scale import sums_to_a_million
from deseq_mc.stats.samples.length_scaling import length_scaled_counts

log = logging.getLogger(__name__)

REMEDY = "Give the lengths that came with these counts, such as salmon.merged.gene_lengths.tsv."


def scaled_for_length(table: CountTable, lengths: CountTable) -> CountTable:
    """Only once, since every step of a pipe may get the same options. The counts may be fractional."""
    if last_settings(table.history, "lengths") is not None:
        return table
    ids, known = table.genes.column(0).to_pylist(), lengths.genes.column(0).to_pylist()
    rows = {gene: row for row, gene in enumerate(known)}
    genes = _found("genes", ids, [rows.get(match) for match in match_ids(ids, known)])
    samples = _found("samples", list(table.samples), match_samples(table.samples, lengths.samples))
    of_genes = lengths.counts[:, genes]
    _refuse_other_values(table, of_genes[samples], lengths.counts)
    abundance = np.divide(
        table.counts, of_genes[samples], out=np.zeros_like(table.counts), where=of_genes[samples] > 0
    )
    counts = np.rint(length_scaled_counts(table.counts, abundance, of_genes))
    log.info("The counts are scaled for transcript length, as tximport's lengthScaledTPM, and rounded.")
    return replace(table, counts=counts, normalization=None, fit=None).after("lengths")


def _found(what: str, names: list[str], positions: list[int | None]) -> list[int]:
    if missing := [name for name, position in zip(names, positions, strict=True) if position is None]:
        raise DataError(f"--lengths lacks the {what} {listing(missing, most=4)}. {REMEDY}")
    return [position for position in positions if position is not None]


def _refuse_other_values(table: CountTable, lengths: Floats, whole_file: Floats) -> None:
    """The files that stand beside the lengths have the same genes and samples."""
    unread = lengths[table.counts == 0]
    if sums_to_a_million(whole_file):
        fault = "every column sums to a million, as TPM do"
    elif np.allclose(lengths, table.counts, atol=0.5) or (len(unread) > 100 and not unread.any()):
        fault = "they follow the counts"
    elif 100 * table.counts[lengths == 0].sum() > table.counts.sum():
        fault = "genes with reads have a length of 0"
    else:
        return
    raise DataError(f"The values in --lengths are no lengths: {fault}. {REMEDY}")
