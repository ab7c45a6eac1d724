"""Run a test again on changed data, through the same steps and without their messages."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from deseq_mc.arrays import Flags
from deseq_mc.errors import DeseqMcError
from deseq_mc.methods import METHODS
from deseq_mc.model.counts import CountTable
from deseq_mc.model.fit import HiddenFactors
from deseq_mc.model.history import last_settings
from deseq_mc.model.hits import HitRule
from deseq_mc.model.results import Results, rows_by_contrast
from deseq_mc.parallel import map_in_order
from deseq_mc.progress import holding_messages, watching_progress
from deseq_mc.steps.adjust.padj import adjust
from deseq_mc.steps.dispersion import estimate_dispersion
from deseq_mc.steps.filter import with_tests_of
from deseq_mc.steps.options.fitting import DispersionOptions
from deseq_mc.steps.options.results import AdjustOptions
from deseq_mc.steps.options.testing import PairwiseOptions
from deseq_mc.steps.testing.pairwise import compare_pairs

SMALL_TABLE = 1_000_000  # counts. One fit of it cannot keep the threads busy, so several run at once.

Variant = TypeVar("Variant")


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back the steps' notes, warnings and progress, which would be about data that nobody gave."""
    with holding_messages(), watching_progress(lambda done, total: None):
        yield


def changed(table: CountTable, **changes: Any) -> CountTable:
    """Change the experiment of a normalised table, and drop its fit.

    The size factors stay, and the audit, which has seen the true sheet, does not look again.
    """
    assert table.experiment is not None
    fitting = tuple(step for step in table.history if step.name in ("dispersion", "filter"))
    experiment = replace(table.experiment, is_audited=True, **changes)
    return replace(table, experiment=experiment, fit=None, history=fitting)


def refitted(table: CountTable, method: str | None, hidden: HiddenFactors | None = None) -> CountTable:
    """Estimate the dispersions as they last were, and only as far as this test needs them."""
    options = DispersionOptions(**last_settings(table.history, "dispersion") or {})
    return estimate_dispersion(table, options, [METHODS[method or "moderated"].needs], hidden)


@dataclass(frozen=True)
class Question:
    """All that leads from a normalised table to its hits."""

    options: PairwiseOptions
    adjusting: AdjustOptions
    rule: HitRule
    # In place of `test-pairwise | adjust`, for a fitted table.
    own_test: Callable[[CountTable], Results] | None = None
    genes: Flags | None = None  # All genes are fitted and tested, but only these are adjusted.

    def answer(self, table: CountTable, hidden: HiddenFactors | None = None) -> Results:
        """Fit a table that `changed` gave, test it and adjust the p-values."""
        with quietly():
            table = refitted(table, self.options.method, hidden)
            if self.own_test:
                return self.own_test(table)
            tests = compare_pairs(table, replace(self.options, shrink=False))
            return adjust([with_tests_of(tests, self.genes)], self.adjusting)

    def answers(
        self, table: CountTable, vary: Callable[[Variant], CountTable], variants: Iterable[Variant]
    ) -> Iterator[Results | None]:
        """Answer for each variant that `vary` makes of a table, or give None where it has no test."""

        def attempt(variant: Variant) -> Results | None:
            with suppress(DeseqMcError):
                return self.answer(vary(variant))
            return None

        return (map_in_order if table.counts.size <= SMALL_TABLE else map)(attempt, variants)

    def hits_in(self, results: Results) -> dict[str, Flags]:
        """Mark each contrast's hits, gene by gene."""
        is_hit = np.all([self.rule.eligible(results), *self.rule.tests(results)], axis=0)
        return {name: is_hit[rows] for name, rows in rows_by_contrast(results).items()}
