"""Find where a bar's splits become extreme, along a stretch whose score rises as the own count falls."""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.exact.bar import Bar
from deseq_mc.stats.exact.null import add_up
from deseq_mc.stats.exact.orderings import Ordering

# The search may stop this far short in score, which wastes about half that share of the draws.
_SHORTFALL = 0.002
_NEWTON_STEPS = 6


def highest_extreme_count(
    ordering: Ordering,
    bar: Bar,
    threshold: Floats,
    bracket: tuple[Floats, Floats],
    guess: Floats,
    steps: int = 0,
) -> Floats:
    """A close bound, never too low, on the own counts inside the open bracket that reach the threshold."""
    extreme, ordinary = bracket
    own = np.minimum(np.maximum(np.ceil(guess), extreme + 1), ordinary - 1)
    missing = threshold - add_up(ordering.scores_of(bar.pair, bar.split(own)))
    rise = ordering.rise(bar, np.maximum(own, 1))
    short = missing > 0
    extreme, ordinary = own + (extreme - own) * short, ordinary + (own - ordinary) * short
    highest = ordinary - 1
    close = short & (missing < rise + _SHORTFALL * np.minimum(rise * own, 1))
    open_ = np.flatnonzero((highest > extreme) & ~close)
    if open_.size:
        bar, bracket = bar.take(open_), (extreme[open_], ordinary[open_])
        if steps < _NEWTON_STEPS:
            guess = _newton_step(bar, own[open_], missing[open_], rise[open_])
        else:
            guess = (bracket[0] + bracket[1]) / 2
        highest[open_] = highest_extreme_count(ordering, bar, threshold[open_], bracket, guess, steps + 1)
    return highest


def _newton_step(bar: Bar, own: Floats, missing: Floats, rise: Floats) -> Floats:
    """A step in log odds, aimed just short of the threshold."""
    left, right = own + 0.5, bar.total - own + 0.5
    step = (missing - _SHORTFALL / 2) / (np.abs(rise) + 1e-100) * (1 / left + 1 / right)
    return bar.count_at(np.log(left / right) - step)
