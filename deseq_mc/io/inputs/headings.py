"""The part of `model.headings` that some readers still import from here."""

from deseq_mc.model.headings import (
    FIT_NAMES,
    STABLE_GENE_ID,
    names_ids,
    names_samples,
    plain_name,
    text_column_names,
)

__all__ = ["FIT_NAMES", "STABLE_GENE_ID", "names_ids", "names_samples", "plain_name", "text_column_names"]
