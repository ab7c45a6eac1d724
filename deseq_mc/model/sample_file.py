"""What a counter or a quantifier wrote for one sample, or a table of several."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

STRANDS = ("unstranded", "forward", "reverse")
# The rows in which htseq-count, after its `__`, and STAR count the reads of no gene, and each one's kind.
UNASSIGNED_KINDS = {
    "no_feature": "no_feature",
    "ambiguous": "ambiguous",
    "too_low_aQual": "too_low_aQual",
    "not_aligned": "not_aligned",
    "alignment_not_unique": "alignment_not_unique",
    "N_noFeature": "no_feature",
    "N_ambiguous": "ambiguous",
    "N_unmapped": "not_aligned",
    "N_multimapping": "alignment_not_unique",
}
GDC_COLUMNS = ("unstranded", "stranded_first", "stranded_second")  # STAR's, as the GDC names them


class Tool(StrEnum):
    """The programs whose files of one sample can be imported."""

    HTSEQ = "htseq-count"
    STAR = "STAR"
    FEATURECOUNTS = "featureCounts"
    SALMON = "salmon"
    SALMON_GENES = "salmon (genes)"
    KALLISTO = "kallisto"
    RSEM_GENES = "RSEM (genes)"
    RSEM_ISOFORMS = "RSEM (isoforms)"
    TABLE = "count table"


# The column of ids, then those of the counts, the TPM and the effective length.
ESTIMATE_COLUMNS = {
    Tool.SALMON: ("Name", "NumReads", "TPM", "EffectiveLength"),
    Tool.KALLISTO: ("target_id", "est_counts", "tpm", "eff_length"),
    Tool.RSEM_ISOFORMS: ("transcript_id", "expected_count", "TPM", "effective_length"),
    Tool.RSEM_GENES: ("gene_id", "expected_count", "TPM", "effective_length"),
}


@dataclass(frozen=True)
class SampleFile:
    """One sample's file. `values` has `counts` or STAR's STRANDS, and estimates add `tpm` and `length`."""

    path: str
    tool: Tool
    features: pa.Table  # `gene`, which holds the ids of genes or transcripts, then any text columns
    values: dict[str, NDArray[np.float64]]
    unassigned: dict[str, dict[str, float]]  # for each of `values`, the reads of no gene by kind
    heading: str = ""  # of the counts, if the file has a header
    # Of a table. Its `counts` are samples × genes, and its `unassigned` goes by these names.
    samples: tuple[str, ...] = ()
