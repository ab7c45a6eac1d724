"""Leave out each sample or subject in turn, and name those that the list hangs on or suffers from."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.model.checks import Influence, Omissions
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.contrasts import Contrast
from deseq_mc.model.design.hypothesis import Kind
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.results import Results, rows_by_contrast
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.likelihood import HALF_READ
from deseq_mc.stats.moderated.prior import learning_genes
from deseq_mc.stats.samples.influence import noisy_units, positions, standing_out
from deseq_mc.stats.samples.likeness import sampled_logs
from deseq_mc.steps.check.refit import Question, changed
from deseq_mc.steps.check.shared import compare_with_latent
from deseq_mc.steps.moderation import fitter_of

FEWEST_HITS = 10  # that can speak for or against a sample
MOST_WITNESSES = 500  # hits on which a sample is placed
# The share of those on which a sample is nearer to the other group: from this it is mislabelled, and below
# that it is in its own. In between, it may only lie on the far side of a hidden batch.
OTHER_GROUP_FROM, OWN_GROUP_BELOW = 0.8, 0.3
SURE_SHARE = 0.5  # of the hits without a sample, that must also stand without the shared variation
HINDERS_FROM, CARRIES_BELOW = 2.0, 0.25  # the hits without a sample, over those without any of its peers


class HitsAndChanges(NamedTuple):
    """What one fit says of one contrast, gene by gene."""

    hits: Flags
    changes: Floats  # in natural logs


def answers_in(results: Results, question: Question) -> dict[str, HitsAndChanges]:
    """Take each contrast's hits and changes from adjusted results."""
    hits, changes = question.hits_in(results), results.numbers("log2FoldChange") * np.log(2)
    return {
        name: HitsAndChanges(hits[name], changes[rows]) for name, rows in rows_by_contrast(results).items()
    }


def units_of(design: Design) -> Integers:
    """Give each sample's unit: its subject under a random intercept, or else itself."""
    return np.arange(len(design.sheet.samples)) if design.subjects is None else design.subjects


def _noisy_samples(table: CountTable, design: Design) -> Flags:
    """Mark the noisy samples, and all those of a subject that is noisy as a whole."""
    within = fitter_of(design).within
    data = table.data().of_genes(learning_genes(table.data(), within))
    is_noisy = noisy_units(data, within, design.cells)
    if design.subjects is None or is_noisy.any():
        return is_noisy
    people = LinearModel.of_groups(design.subjects)
    sums = Observations(people.group_sums(data.counts), people.group_sums(data.size_factors))
    together = np.zeros(len(sums.counts), dtype=np.int64)
    between = LinearModel(people.group_means(design.matrix.values), together)
    return noisy_units(sums, between, together)[people.groups]


class LeaveOneOut:
    """The fits of a normalised table without one unit each: all, or the `most` that stand out most."""

    def __init__(
        self, table: CountTable, question: Question, full: dict[str, HitsAndChanges], most: int
    ) -> None:
        self._table, self._question, self._full = table, question, full
        self._design = design_of(table)
        self._units = units_of(self._design)
        self._answers: dict[int, dict[str, HitsAndChanges]] = {}
        self._standing: dict[int, dict[str, int]] = {}
        self._is_noisy = _noisy_samples(table, self._design)
        self._chosen = self._standing_out_most(most)

    def fit(self, count_fit: Callable[[], None]) -> None:
        """Make the fits. Leaving out a unit can leave too little to test, and that fit is then skipped."""
        answers = self._question.answers(self._table, self._without, self._chosen)
        for unit, answer in zip(self._chosen, answers, strict=True):
            if answer:
                self._answers[unit] = answers_in(answer, self._question)
            count_fit()

    def shares(self, name: str) -> Floats:
        """Give, for each gene, the share of the fits in which it is a hit of this contrast."""
        hits = [answer.hits for answer in self._of_contrast(name).values()]
        return np.mean(hits, axis=0) if hits else np.full(self._table.genes.num_rows, np.nan)

    def omissions(self, contrast: Contrast, hits: Flags) -> Omissions:
        """Sum up the fits for one contrast, of which `hits` are the user's own hits."""
        sheet, subject = self._design.sheet, self._design.terms.subject
        names = [":".join(row) for row in sheet.combinations(subject)] if subject else sheet.samples
        answers = self._of_contrast(contrast.name)
        influences = list(self._influences(contrast, answers))
        # A faulty sample makes a list unsteady, and it then seems to hang on sound ones too.
        faults = [each for each in influences if each.kind != "carries"]
        return Omissions(
            self._design.subject or "sample",
            {name: self._samples(self._units == unit) for unit, name in enumerate(names)},
            {names[unit]: int(answer.hits.sum()) for unit, answer in answers.items()},
            int(hits.sum()),
            int(np.count_nonzero(hits & (self.shares(contrast.name) == 1))),
            tuple(faults or influences),
            is_budgeted=len(self._chosen) < len(names),
        )

    def _of_contrast(self, name: str) -> dict[int, HitsAndChanges]:
        return {unit: each[name] for unit, each in self._answers.items() if name in each}

    def _samples(self, chosen: Flags) -> tuple[str, ...]:
        return tuple(self._table.samples[place] for place in np.flatnonzero(chosen))

    def _without(self, unit: int) -> CountTable:
        return changed(self._table.of_samples(np.flatnonzero(self._units != unit)))

    def _logs(self, genes: Flags) -> tuple[Integers, Floats]:
        """Give an even selection of these genes, and their normalised log counts."""
        rows = np.flatnonzero(genes)[:: 1 + np.count_nonzero(genes) // MOST_WITNESSES]
        data = self._table.data().of_genes(rows)
        return rows, np.log(data.normalized() + HALF_READ)

    def _standing_out_most(self, most: int) -> Sequence[int]:
        count, matrix = int(self._units.max()) + 1, self._design.matrix
        if count <= most:
            return range(count)
        logs, model = sampled_logs(self._table.counts), LinearModel(matrix.values, matrix.groups)
        if logs is None:
            logs = self._logs(self._table.expressed())[1]
        scores = np.full(count, -np.inf)
        for answer in self._full.values():
            rows, hit_logs = self._logs(answer.hits)
            by_sample = standing_out(logs, hit_logs, np.sign(answer.changes[rows]), model)
            np.maximum.at(scores, self._units, by_sample)
        scores[self._units[self._is_noisy]] = np.inf
        return sorted(np.argsort(-scores, kind="stable")[:most].tolist())

    def _influences(self, contrast: Contrast, answers: dict[int, HitsAndChanges]) -> Iterator[Influence]:
        counts = {unit: int(answer.hits.sum()) for unit, answer in answers.items()}
        observed, cells = int(self._full[contrast.name].hits.sum()), self._design.cells
        for unit, count in counts.items():
            members = self._units == unit
            # Every sample of a small group is missed, so a unit is held against those of its own group.
            like = set(self._units[np.isin(cells, cells[members])]) - {unit}
            peers = [observed, *(counts[each] for each in like if each in counts)]
            votes = self._votes(members, contrast, answers[unit])
            enough, many = max(SURE_SHARE * count, FEWEST_HITS), HINDERS_FROM * max(*peers, FEWEST_HITS)
            if votes.max() >= OTHER_GROUP_FROM and self._sure_hits(unit, contrast.name) >= enough:
                yield Influence(self._samples(votes >= OTHER_GROUP_FROM), "mislabelled", count)
            elif self._is_noisy[members].any():
                yield Influence(self._samples(members & self._is_noisy), "noisy", count)
            elif votes.max() < OWN_GROUP_BELOW and count >= many:
                if self._sure_hits(unit, contrast.name) >= many:
                    yield Influence(self._samples(members), "hinders", count)
            elif len(peers) > 2 and max(count, FEWEST_HITS / 2) < CARRIES_BELOW * min(peers):
                yield Influence(self._samples(members), "carries", count)

    def _votes(self, members: Flags, contrast: Contrast, answer: HitsAndChanges) -> Floats:
        """Give for each left-out sample the share of hits on which it is nearer to the other group."""
        votes, witnesses = np.zeros(len(members)), answer.hits & (answer.changes != 0)
        is_pair = contrast.hypothesis.kind == Kind.LEVELS and len(contrast.groups) == 2
        if is_pair and np.count_nonzero(witnesses) >= FEWEST_HITS:
            towards_other = (contrast.groups[1].astype(int) - contrast.groups[0])[members, None]
            rows, logs = self._logs(witnesses)
            places = positions(logs, self._design.matrix.values, members, answer.changes[rows])
            votes[members] = np.mean(places * towards_other > 0.5, axis=1)
        return votes

    def _sure_hits(self, unit: int, name: str) -> int:
        """Count the hits without the unit that stand without the shared variation.

        Leaving out a sound sample can line the groups up with that variation, and so make a list.
        """
        if unit not in self._standing:
            table = self._without(unit)
            found = compare_with_latent(table, self._question.answer(table), self._question).comparisons
            self._standing[unit] = {
                key: int(self._answers[unit][key].hits.sum()) if each.stands is None else each.standing
                for key, each in found.items()
            }
        return self._standing[unit][name]
