"""Tell whether adjusted results still hold all their rows. A TSV has no history to say so."""

from collections.abc import Sequence

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.history import last_settings
from deseq_mc.model.results import (
    Loss,
    Results,
    numbers_in,
    numbers_or_missing,
    rows_by,
    rows_by_contrast,
)
from deseq_mc.stats.multiplicity.procedures import PROCEDURES, adjusted

HITS_ONLY_BELOW = 0.1
ROUNDING = 0.011  # of two numbers with three digits


def lost_rows(results: Results, column: str = "pvalue") -> Loss:
    """Judge whether rows were dropped after adjusting. If none was, the p-values give `padj` again."""
    on_outcome = [step.settings.get("on_outcome") for step in results.history]
    if True in on_outcome:
        return Loss.CERTAIN
    is_staged = (last_settings(results.history, "adjust") or {}).get("scope") == "staged"
    if not results.has("padj") or is_staged or False in on_outcome:
        return Loss.NONE
    padj, pvalues = numbers_in(results, "padj"), numbers_or_missing(results, column)
    known = ~np.isnan(padj + pvalues)
    contrasts = [rows[known[rows]] for rows in rows_by_contrast(results).values()]
    pools = [rows[known[rows]] for rows in rows_by(results, results.by).values()]
    if len(padj) and any(_gives(pvalues, padj, each) for each in (contrasts, pools)):
        return Loss.NONE
    changes = numbers_or_missing(results, "log2FoldChange")
    if np.all(padj < HITS_ONLY_BELOW) or np.all(changes > 0) or np.all(changes < 0):
        return Loss.CERTAIN
    # In a whole family, the largest p-value is adjusted to itself or less, or else to 1.
    last = np.argmax(np.where(known, pvalues, -1))
    return Loss.LIKELY if pvalues[last] * (1 + ROUNDING) < padj[last] < 1 else Loss.POSSIBLE


def _gives(pvalues: Floats, padj: Floats, families: Sequence[Integers]) -> bool:
    def follows(rows: Integers, name: str) -> bool:
        return np.allclose(adjusted(pvalues[rows], PROCEDURES[name]), padj[rows], rtol=ROUNDING, atol=0)

    return any(all(follows(rows, name) for rows in families) for name in PROCEDURES)
