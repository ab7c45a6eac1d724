"""The options of the exact tests, which `test-multi` and `test-pairwise` share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from deseq_mc.errors import UsageError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import Design
from deseq_mc.stats.exact.engine import Sampling
from deseq_mc.steps.options import require_choice, require_range
from deseq_mc.steps.testing.exact import classic_evidence, exact_evidences
from deseq_mc.steps.testing.rows import Evidence

EXACT_METHODS = ("exact", "classic")
ORDERINGS = ("probability", "deviance", "double-tail")
SAMPLERS = ("auto", "enumerate", "uniform")
MOST_CONDITIONS = 50
FEWEST_DRAWS, MOST_DRAWS = 2, 10_000_000


@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    """None means not given."""

    ordering: str | None = None
    sampler: str | None = None
    draws: int | None = None
    seed: int | None = None

    def check_sampling(self, method: str, design: Design, conditions: int) -> None:
        if self.ordering is not None and method != "classic":
            raise UsageError(f"--ordering applies to --method classic, not {method}. Leave it out.")
        if method not in EXACT_METHODS:
            for name in ("sampler", "draws", "seed"):
                if getattr(self, name) is not None:
                    raise UsageError(
                        f"--{name} applies to --method exact and classic, not {method}. Leave it out."
                    )
            return
        if not design.is_one_factor or conditions > MOST_CONDITIONS:
            raise UsageError(
                f"--method {method} takes one factor of up to {MOST_CONDITIONS} levels and no covariates, "
                f"and the design is '{design.formula}'. Leave out --method to get a test that fits it."
            )
        require_choice("--ordering", self.ordering or ORDERINGS[0], ORDERINGS[: 3 if conditions == 2 else 2])
        require_choice("--sampler", self.sampler or SAMPLERS[0], SAMPLERS)
        require_range("--draws", self.draws, FEWEST_DRAWS, MOST_DRAWS)
        require_range("--seed", self.seed, 0)
        if self.draws is not None and self.sampler == "enumerate":
            raise UsageError("--sampler enumerate sums every split and draws none. Leave out --draws.")

    def sampling_settings(self, method: str) -> dict[str, object]:
        """For the history, defaults included."""
        if method not in EXACT_METHODS:
            return {}
        return {"ordering": self._ordering(method), **vars(self._sampling())}

    def evidences(
        self, table: CountTable, design: Design, method: str, level_sets: Sequence[Sequence[int]]
    ) -> Iterator[Evidence]:
        if method == "exact":
            return exact_evidences(table, design, level_sets, self._sampling())
        ordering = self._ordering(method)
        return (classic_evidence(table, design, levels, ordering, self._sampling()) for levels in level_sets)

    def _ordering(self, method: str) -> str:
        return "deviance" if method == "exact" else self.ordering or ORDERINGS[0]

    def _sampling(self) -> Sampling:
        return Sampling(self.sampler or SAMPLERS[0], self.draws, self.seed or 0)
