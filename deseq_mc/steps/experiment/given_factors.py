"""Take in what comes beside the counts: normalisation factors, lengths, and an R object's design."""

import logging
import zlib
from dataclasses import replace

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import Experiment
from deseq_mc.model.genes import match_ids
from deseq_mc.model.history import last_settings, refuse_chosen_list
from deseq_mc.model.names import match_samples
from deseq_mc.model.normalization import GivenFactors
from deseq_mc.model.scale import sums_to_a_million
from deseq_mc.stats.samples.size_factors import length_scaled_counts, median_of_ratios
from deseq_mc.steps.options.experiment import ExperimentOptions

log = logging.getLogger(__name__)

LENGTHS_REMEDY = "Give the lengths that came with these counts, such as salmon.merged.gene_lengths.tsv."
FACTORS_REMEDY = (
    "Give a factor above 0 for each gene and sample of the counts, as DESeq2's normalizationFactors. "
    "Offsets, as edgeR and cqn have them, are logs: take exp() of them first."
)
WIDEST_FACTOR = 1e15  # A count can still be recovered from its quotient by such a factor.


def with_gene_factors(table: CountTable, factors: Floats, include_depth: bool) -> CountTable:
    """Give the table factors, samples × genes, which every later normalisation uses."""
    sound = (factors > 1 / WIDEST_FACTOR) & (factors < WIDEST_FACTOR)
    if not sound.all():
        sample, gene = np.argwhere(~sound)[0]
        what, remedy = ("factor", FACTORS_REMEDY) if include_depth else ("length", LENGTHS_REMEDY)
        raise DataError(
            f"The {what} of gene '{table.genes.column(0)[gene]}' in sample '{table.samples[sample]}' is "
            f"{factors[sample, gene]:g}. {remedy}"
        )
    given = GivenFactors(table.samples, np.ascontiguousarray(factors), include_depth)
    return replace(table, given_factors=given, normalization=None, fit=None)


def with_factors_of_file(table: CountTable, file: CountTable) -> CountTable:
    """Give the table the factors of `--normalization-factors`, joined by the names of genes and samples."""
    genes, samples = _places(table, file, "--normalization-factors", FACTORS_REMEDY)
    factors = file.counts[np.ix_(samples, genes)]
    if np.allclose(factors, table.counts):
        raise DataError(f"--normalization-factors holds the counts themselves. {FACTORS_REMEDY}")
    return with_gene_factors(table, factors, include_depth=True)


def scaled_for_length(table: CountTable, lengths: CountTable) -> CountTable:
    """Scale a merged table of estimated counts for transcript length, as `import` does.

    Only once, since every step of a pipe may get the same options. The counts may be fractional.
    """
    digest = f"{zlib.crc32(np.ascontiguousarray(lengths.counts, '<f8').data):08x}"
    if (earlier := last_settings(table.history, "lengths")) is not None:
        if earlier.get("digest", digest) != digest:
            raise DataError(
                "These counts were already scaled with other --lengths. Leave the option out, or start again "
                "from the unscaled counts."
            )
        return table
    refuse_chosen_list(table.history, "the library sizes that --lengths keeps")
    genes, samples = _places(table, lengths, "--lengths", LENGTHS_REMEDY)
    of_genes = lengths.counts[:, genes]
    _refuse_other_values(table, of_genes[samples], lengths.counts)
    abundance = np.divide(
        table.counts, of_genes[samples], out=np.zeros_like(table.counts), where=of_genes[samples] > 0
    )
    counts = np.rint(length_scaled_counts(table.counts, abundance, of_genes))
    log.info("The counts are scaled for transcript length, as tximport's lengthScaledTPM, and rounded.")
    return replace(table, counts=counts, normalization=None, fit=None, given_factors=None).after(
        "lengths", digest=digest
    )


def _places(table: CountTable, file: CountTable, flag: str, remedy: str) -> tuple[list[int], list[int]]:
    """Find each of the table's genes, and each of its samples, in a file that may have more of both."""

    def found(what: str, names: list[str], positions: list[int | None]) -> list[int]:
        if missing := [name for name, position in zip(names, positions, strict=True) if position is None]:
            raise DataError(f"{flag} lacks the {what} {listing(missing, most=4)}. {remedy}")
        return [position for position in positions if position is not None]

    ids, known = table.genes.column(0).to_pylist(), file.genes.column(0).to_pylist()
    rows = {gene: row for row, gene in enumerate(known)}
    return (
        found("genes", ids, [rows.get(match) for match in match_ids(ids, known)]),
        found("samples", list(table.samples), match_samples(table.samples, file.samples)),
    )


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
    raise DataError(f"The values in --lengths are no lengths: {fault}. {LENGTHS_REMEDY}")


def unbundled(table: CountTable, options: ExperimentOptions) -> tuple[CountTable, Experiment | None]:
    """Return the table with its object's factors, and the experiment that the options are to change."""
    bundled = table.bundled
    if bundled is None:
        return table, table.experiment
    if bundled.design_fault and not (options.design or options.conditions):
        columns = listing(bundled.experiment.sheet.columns, most=30) if bundled.experiment else "none"
        raise DataError(
            f"{bundled.design_fault}, and no code of R is run. Give --design, in which spline(time, 3) is a "
            f"curve. The object's columns are {columns}; to use others, give a sheet with -s."
        )
    if bundled.gene_factors is not None and not (bundled.are_lengths and options.lengths is not None):
        table = with_gene_factors(table, bundled.gene_factors, include_depth=not bundled.are_lengths)
    if bundled.size_factors is not None:
        table = _with_size_factors(table, bundled.size_factors)
    return replace(table, bundled=None), bundled.experiment


def _with_size_factors(table: CountTable, size_factors: Floats) -> CountTable:
    """Keep size factors that someone chose, as from spike-ins. DESeq2's default ones say nothing new."""
    has_ratios = table.counts.min(axis=0).any()
    if has_ratios and np.allclose(size_factors, median_of_ratios(table.counts), rtol=1e-6):
        return table
    log.info(
        "The object has size factors of its own, which are used. To estimate them anew, give `normalize` "
        "--method stable, or `run` --normalize-method stable."
    )
    return with_gene_factors(table, np.broadcast_to(size_factors[:, None], table.counts.shape), True)
