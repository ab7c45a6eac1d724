"""The `import` step: join one file a sample into a plain table of counts."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.columns import arrow_of, codes_of, numpy_of, text_of
from deseq_mc.model.genes import best_column
from deseq_mc.model.names import made_unique, short_names
from deseq_mc.model.sample_file import STRANDS, SampleFile, Tool
from deseq_mc.options import require_choice
from deseq_mc.stats.samples.length_scaling import gene_lengths, length_scaled_counts, sum_by_gene

log = logging.getLogger(__name__)

TRANSCRIPT_TOOLS = (Tool.SALMON, Tool.KALLISTO, Tool.RSEM_ISOFORMS)
# The share of the stranded counts that lies on one strand: at least the first in a stranded library,
# at most the second in an unstranded one.
STRANDED_SHARE, UNSTRANDED_SHARE = 0.8, 0.65


def import_samples(
    files: Iterable[SampleFile],
    names: Sequence[str] | None = None,
    tx2gene: pa.Table | None = None,
    strand: str | None = None,
    transcripts: bool = False,
) -> pa.Table:
    """Estimated counts are scaled for length and rounded. With `transcripts` they are not summed by gene."""
    samples = _aligned(files)
    _check_options(samples[0].tool, tx2gene is not None, strand, transcripts)
    names = _sample_names([sample.path for sample in samples], names)
    genes, counts = _gene_counts(samples, tx2gene, strand, transcripts)
    log.info(
        f"Read {len(genes):,} rows from {len(names)} {samples[0].tool} files, as samples {listing(names)}."
    )
    columns = [arrow_of(np.rint(sample).astype(np.int64)) for sample in counts]
    return pa.Table.from_arrays([*genes.columns, *columns], made_unique([*genes.column_names, *names]))


def _gene_counts(
    samples: list[SampleFile], tx2gene: pa.Table | None, strand: str | None, transcripts: bool
) -> tuple[pa.Table, Floats]:
    tool, features = samples[0].tool, samples[0].features

    def matrix(name: str) -> Floats:
        return np.stack([sample.values[name] for sample in samples])

    if "tpm" not in samples[0].values:
        return features, matrix(strand or _inferred_strand(samples) if tool == Tool.STAR else "counts")
    estimates = matrix("counts"), matrix("tpm"), matrix("length")
    if tool in TRANSCRIPT_TOOLS and not transcripts:
        features, estimates = summed_by_gene(features, features if tx2gene is None else tx2gene, *estimates)
    log.info("Estimated counts are scaled for transcript length, as tximport's lengthScaledTPM, and rounded.")
    return features.select([0]), length_scaled_counts(*estimates)


def _check_options(tool: Tool, has_tx2gene: bool, strand: str | None, transcripts: bool) -> None:
    if strand is not None:
        require_choice("--strand", strand, STRANDS)
        if tool != Tool.STAR:
            raise UsageError(
                f"--strand chooses a column of STAR's files, and these are from {tool}. Leave it out."
            )
    if (has_tx2gene or transcripts) and tool not in TRANSCRIPT_TOOLS:
        raise UsageError(
            f"These files from {tool} hold genes already. Leave out --tx2gene and --transcripts."
        )
    if has_tx2gene and transcripts:
        raise UsageError("--tx2gene sums transcripts and --transcripts keeps them. Give one of the two.")
    if tool in (Tool.SALMON, Tool.KALLISTO) and not (has_tx2gene or transcripts):
        raise UsageError(
            f"These files from {tool} hold transcripts. Give --tx2gene FILE, a table or a GTF, to sum them "
            "by gene, or --transcripts if each is to count as a gene."
        )


def _aligned(files: Iterable[SampleFile]) -> list[SampleFile]:
    """Every file in the order of the first, whose ids they then share."""
    samples: list[SampleFile] = []
    for file in files:
        first = samples[0] if samples else file
        if file.tool != first.tool:
            raise DataError(
                f"'{first.path}' is from {first.tool} and '{file.path}' is from {file.tool}. "
                "Their counts cannot be compared; import the files of one tool."
            )
        rows = _rows_like(file, first)
        values = {name: values[rows] for name, values in file.values.items()}
        samples.append(replace(file, features=first.features, values=values))
    if not samples:
        raise UsageError("No files to import. Name one file a sample.")
    return samples


def _rows_like(file: SampleFile, first: SampleFile) -> np.ndarray | slice:
    ids, first_ids = file.features.column(0), first.features.column(0)
    if ids.equals(first_ids):
        return slice(None)
    rows = pc.index_in(first_ids, ids.combine_chunks())
    if rows.null_count or len(ids) != len(first_ids):
        unshared = sorted(set(ids.to_pylist()) ^ set(first_ids.to_pylist()))
        raise DataError(
            f"'{first.path}' ({len(first_ids):,} rows) and '{file.path}' ({len(ids):,} rows) do not list the "
            f"same ids: only one has {listing(unshared, most=3)}. One is cut short, or was counted with "
            "another annotation; count it again."
        )
    return numpy_of(rows)


def _sample_names(paths: list[str], given: Sequence[str] | None) -> list[str]:
    real = [os.path.realpath(path) for path in paths]
    if len(set(real)) < len(real):
        twice = next(path for path, same in zip(paths, real, strict=True) if real.count(same) > 1)
        raise UsageError(f"The file '{twice}' is given twice. Name each sample once.")
    if given is None:
        return short_names([os.path.abspath(path) for path in paths])
    if len(set(given) - {""}) != len(paths) or len(given) != len(paths):
        raise UsageError(
            f"--names needs {len(paths)} different names, one for each file, in the files' order."
        )
    return list(given)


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
