"""The `import` step: join the files of single samples, or tables of several, into one table of counts."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.columns import arrow_of, places_in, text_of
from deseq_mc.model.names import made_unique, short_names
from deseq_mc.model.sample_file import STRANDS, SampleFile, Tool
from deseq_mc.model.scale import refuse_scaled, rounded
from deseq_mc.options import require_choice
from deseq_mc.stats.samples.size_factors import length_scaled_counts
from deseq_mc.steps.transcripts import summed_by_gene

log = logging.getLogger(__name__)

TRANSCRIPT_TOOLS = (Tool.SALMON, Tool.KALLISTO, Tool.RSEM_ISOFORMS)
PLAIN_COUNTS = {Tool.TABLE, Tool.HTSEQ, Tool.FEATURECOUNTS}  # A sample of these may join a table.
# The share of the stranded counts that lies on one strand: at least the first in a stranded library,
# at most the second in an unstranded one.
STRANDED_SHARE, UNSTRANDED_SHARE = 0.8, 0.65


def import_samples(
    files: Iterable[SampleFile],
    names: Sequence[str] | None = None,
    tx2gene: pa.Table | None = None,
    strand: str | None = None,
    transcripts: bool = False,
    assume_counts: bool = False,
    unassigned: bool = False,
    shared_genes: bool = False,
) -> pa.Table:
    """Join the files by gene id. Estimated counts are summed by gene, scaled for length and rounded."""
    samples = _aligned(files, shared_genes)
    _check_options(samples[0].tool, tx2gene is not None, strand, transcripts)
    names = _sample_names(samples, names)
    column = strand or _inferred_strand(samples) if samples[0].tool == Tool.STAR else "counts"
    genes, counts = samples[0].features, _matrix(samples, column)
    if "tpm" in samples[0].values:
        genes, counts = _scaled_estimates(samples, tx2gene, transcripts)
    else:
        if not assume_counts:
            labels = [
                f"{os.path.basename(file.path)} {heading}".strip()
                for file in samples
                for heading in file.samples or [file.heading]
            ]
            refuse_scaled(counts, labels, "the files")
        counts = rounded(counts, "the files")
    log.info(
        f"Read {len(genes):,} rows from {len(samples)} {samples[0].tool} files, as samples {listing(names)}."
    )
    if unassigned:
        reads = [file.unassigned[key] for file in samples for key in file.samples or [column]]
        genes, counts = _with_unassigned(genes, counts, reads)
    columns = [arrow_of(np.rint(sample).astype(np.int64)) for sample in counts]
    return pa.Table.from_arrays([*genes.columns, *columns], made_unique([*genes.column_names, *names]))


def _matrix(samples: list[SampleFile], column: str) -> Floats:
    return np.vstack([sample.values[column] for sample in samples])


def _with_unassigned(
    genes: pa.Table, counts: Floats, reads: list[dict[str, float]]
) -> tuple[pa.Table, Floats]:
    """In rows after the genes, as htseq-count writes them."""
    kinds = [kind for kind in reads[0] if all(kind in sample for sample in reads)]
    texts = [[f"__{kind}" for kind in kinds]] + [[""] * len(kinds)] * (genes.num_columns - 1)
    rows = pa.Table.from_arrays([text_of(column) for column in texts], genes.column_names)
    values = np.array([[sample[kind] for kind in kinds] for sample in reads])
    return pa.concat_tables([genes, rows]), np.hstack([counts, values])


def _scaled_estimates(
    samples: list[SampleFile], tx2gene: pa.Table | None, transcripts: bool
) -> tuple[pa.Table, Floats]:
    tool, features = samples[0].tool, samples[0].features
    estimates = _matrix(samples, "counts"), _matrix(samples, "tpm"), _matrix(samples, "length")
    if tool in TRANSCRIPT_TOOLS and not transcripts:
        features, estimates = summed_by_gene(features, features if tx2gene is None else tx2gene, *estimates)
    log.info("Estimated counts are scaled for transcript length, as tximport's lengthScaledTPM, and rounded.")
    return features.select([0]), length_scaled_counts(*estimates)


def _check_options(tool: Tool, has_tx2gene: bool, strand: str | None, transcripts: bool) -> None:
    if strand is not None:
        require_choice("--strand", strand, STRANDS)
        if tool != Tool.STAR:
            raise UsageError(
                f"--strand chooses a column of STAR's files, and these are {tool} files. Leave it out."
            )
    if (has_tx2gene or transcripts) and tool not in TRANSCRIPT_TOOLS:
        raise UsageError(f"These {tool} files hold genes already. Leave out --tx2gene and --transcripts.")
    if has_tx2gene and transcripts:
        raise UsageError("--tx2gene sums transcripts and --transcripts keeps them. Give one of the two.")
    if tool in (Tool.SALMON, Tool.KALLISTO) and not (has_tx2gene or transcripts):
        raise UsageError(
            f"These files from {tool} hold transcripts. Give --tx2gene FILE, a table or a GTF, to sum them "
            "by gene, or --transcripts if each is to count as a gene."
        )


def _aligned(files: Iterable[SampleFile], shared_genes: bool) -> list[SampleFile]:
    """Put every file's rows in the order of the first, whose ids they then share."""
    aligned: list[SampleFile] = []
    lacking = []  # for each file, the rows of the first that it does not have
    for file in files:
        first = aligned[0] if aligned else file
        tools = {each.tool for each in aligned} | {file.tool}
        if len(tools) > 1 and not (Tool.TABLE in (first.tool, file.tool) and tools <= PLAIN_COUNTS):
            other = next(each for each in aligned if each.tool != file.tool)
            raise DataError(
                f"'{other.path}' ({other.tool}) and '{file.path}' ({file.tool}) are of different kinds. "
                "Their counts cannot be compared; import the files of one tool."
            )
        rows = _rows_like(file, first, shared_genes)
        lacking.append(np.flatnonzero(rows < 0))
        aligned.append(_with_rows(file, rows, first.features))
    if not aligned:
        raise UsageError("No files to import. Name the file of each sample, or the tables to join.")
    if not shared_genes:
        return aligned
    genes = aligned[0].features
    kept = np.delete(np.arange(len(genes)), np.concatenate(lacking))
    if not len(kept):
        raise DataError("No gene id is in all the files. Use files that were counted with one annotation.")
    log.info(f"Kept the {len(kept):,} genes that all the files list, of the first file's {len(genes):,}.")
    genes = genes.take(arrow_of(kept))
    return [_with_rows(file, kept, genes) for file in aligned]


def _with_rows(file: SampleFile, rows: Integers, features: pa.Table) -> SampleFile:
    values = {name: values[..., rows] for name, values in file.values.items()}
    return replace(file, features=features, values=values)


def _rows_like(file: SampleFile, first: SampleFile, may_differ: bool) -> Integers:
    """Return the file's row of each id of the first, or -1 where it has none."""
    ids, first_ids = file.features.column(0), first.features.column(0)
    if ids.equals(first_ids):
        return np.arange(len(ids))
    rows = places_in(first_ids, ids)
    if not may_differ and ((rows < 0).any() or len(ids) != len(first_ids)):
        unshared = sorted(set(ids.to_pylist()) ^ set(first_ids.to_pylist()))
        raise DataError(
            f"'{first.path}' ({len(first_ids):,} rows) and '{file.path}' ({len(ids):,} rows) do not list the "
            f"same ids: only one has {listing(unshared, most=3)}. If one is cut short, or was counted with "
            "another annotation, count it again. If rows were filtered out, add --shared-genes."
        )
    return rows


def _sample_names(files: Sequence[SampleFile], given: Sequence[str] | None) -> list[str]:
    paths = [file.path for file in files]
    real = [os.path.realpath(path) for path in paths]
    if len(set(real)) < len(real):
        twice = next(path for path, same in zip(paths, real, strict=True) if real.count(same) > 1)
        raise UsageError(f"The file '{twice}' is given twice. Name each sample once.")
    of_files = iter(short_names([os.path.abspath(file.path) for file in files if not file.samples]))
    found = [(name, file.path) for file in files for name in file.samples or [next(of_files)]]
    if given is not None:
        if len(set(given) - {""}) != len(found) or len(given) != len(found):
            raise UsageError(
                f"--names needs {len(found)} different names, one for each sample, in the files' order."
            )
        return list(given)
    sources: dict[str, str] = {}
    for name, path in found:
        if sources.setdefault(name, path) != path:
            raise DataError(
                f"Both '{sources[name]}' and '{path}' have a sample '{name}'. Give all {len(found)} samples "
                "names of their own with --names. If these are lanes, --collapse can sum them later."
            )
    return list(sources)


def _inferred_strand(samples: list[SampleFile]) -> str:
    totals = np.array([[sample.values[strand].sum() for strand in STRANDS[1:]] for sample in samples])
    forward = (totals[:, 0] + 0.5) / (totals.sum(axis=1) + 1)
    verdicts = [_strand_of(share) for share in forward]
    if len(set(verdicts)) > 1 or verdicts[0] not in STRANDS:
        first_of = {verdict: verdicts.index(verdict) for verdict in verdicts}
        found = "; ".join(
            f"'{samples[i].path}' is {v} ({forward[i]:.0%} forward)" for v, i in first_of.items()
        )
        cause = "The files disagree on the strand" if len(first_of) > 1 else "Cannot tell the strand"
        raise DataError(f"{cause}: {found}. Check how the libraries were made, and choose with --strand.")
    log.info(
        f"Using STAR's {verdicts[0]} counts: {forward.mean():.0%} of the reads are on the genes' own strand."
    )
    return verdicts[0]


def _strand_of(forward_share: float) -> str:
    larger = max(forward_share, 1 - forward_share)
    if larger >= STRANDED_SHARE:
        return "forward" if forward_share > 0.5 else "reverse"
    return "unstranded" if larger <= UNSTRANDED_SHARE else "unclear"
