"""Find the unit that was sampled more than once, although the design takes its samples for independent.

A unit is a donor, a culture or one period of a crossover. One column of the sheet may label the units, or
several together, as when donors are numbered anew in each group.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.design.column_kinds import labels_subjects
from deseq_mc.model.design.confounding import main_effect
from deseq_mc.model.design.formula import Term
from deseq_mc.model.headings import BATCH_WORDS, FACTOR_WORDS, SUBJECT_WORDS, is_headed, names_series
from deseq_mc.stats.samples.likeness import Explained, Leftover, group_means, shares_between
from deseq_mc.steps.experiment.evidence import STRONG_EVIDENCE, Evidence, Suspect, passes

CLEARLY_ALIKE = ((3.3, 0.05), (2.6, 0.35))
LEAST_INFLATION = 1.15  # of the variance of a group's mean
MOSTLY, WHOLLY = 2 / 3, 1 - 1e-8  # of an effect, between the units
FEW_SUBJECTS, SEVERAL_SUBJECTS = 3, 6
# A number that means the same in every group explains more than this many times what its cells add.
MEANINGFUL_RATIO = 1.5


class UnitSearch:
    """Set each way of grouping the samples against what the design leaves of the counts."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._design, self._sheet = evidence, evidence.design, evidence.design.sheet
        design = self._design
        tested = sorted(design.tested_variables, key=lambda name: name != design.factor)
        self._effects = {name: main_effect(design, name) for name in tested}
        self._labelled = {name for name in evidence.categories if labels_subjects(self._sheet, name)}
        unused = [name for name in evidence.categories if name not in design.terms.columns]
        groups = {name: self._group_around((name,), evidence.categories[name]) for name in unused}
        # The columns whose levels lie inside the tested groups, each with the variable of those groups.
        self.nested = {name: group for name, group in groups.items() if group}

    def units(self, omitted: Sequence[str]) -> list[Suspect]:
        """Return the units whose samples are alike, the likeliest first.

        `omitted` are the categories that the design would do well to add.
        """
        design = self._design
        # A column that only joins others, as `wt_30` joins a strain and a time, names no subjects.
        joined = [n for n in design.variables if n in self._effects or not design.is_numeric(n)] + [*omitted]
        found = [
            self._of_column(name, group)
            for name, group in self.nested.items()
            if name in self._labelled or not self._sheet.determines(joined, [name])
        ]
        found = [each for each in found if each.is_clear or passes(each.explained, STRONG_EVIDENCE)]
        found += filter(None, (self._of_combination(*each) for each in self._combinations()))
        return sorted(
            found,
            key=lambda s: (not s.is_clear, -round(s.explained.excess, 2), s.column not in self._labelled),
        )

    def is_alike_beyond(self, suspect: Suspect, others: Iterable[Suspect]) -> bool:
        """Tell whether a unit's samples are alike for more than what they share of the other suspects."""
        codes, columns = self._cells(suspect.unit), self._evidence.columns
        shared = [self._cells(each.unit) if each.unit else columns[each.column] for each in others]
        layer = self._evidence.layer_of(codes)
        explained = layer.beyond(shared).by(codes)
        return _is_clear(explained, codes[layer.rows]) or passes(explained, STRONG_EVIDENCE)

    def _of_column(self, name: str, group: str) -> Suspect:
        codes = self._evidence.categories[name]
        layer = self._evidence.layer_of(codes)
        explained = layer.by_unit(codes)
        # Subtypes of tumour lie inside the groups too, but leave the controls in one piece.
        pieces = np.bincount([code for code, _ in set(zip(self._sheet.codes([group]), codes, strict=True))])
        could_be = name in self._labelled or self._design.is_numeric(group) or pieces.min() > 1
        return Suspect(name, explained, (name,), could_be and _is_clear(explained, codes[layer.rows]))

    def _combinations(self) -> Iterator[tuple[str, Term, Integers]]:
        """Each column that may name subjects, with each other column, or with two of the design's.

        Combinations that group the samples alike come once, and not at all if a column does the same.
        """
        categories = self._evidence.categories
        others = sorted(categories, key=lambda name: name in self._effects)
        partners: list[Term] = [(name,) for name in others]
        pairs = combinations([name for name in self._design.variables if name in categories], 2)
        partners += [pair for pair in pairs if not self._effects.keys().isdisjoint(pair)]
        names = list(filter(self._may_name_subjects, categories))
        names.sort(key=lambda name: (not self._surely_names_subjects(name), -self._levels(name)))
        seen = {self._cells((name,)).tobytes() for name in names if name in self.nested}
        for name in names:
            for partner in partners:
                unit = (*partner, name) if set(partner) <= set(self._effects) else (name, *partner)
                codes = self._cells(unit)
                is_finer = all(codes.max() > self._cells(part).max() for part in _parts(unit))
                if is_finer and codes.tobytes() not in seen:
                    seen.add(codes.tobytes())
                    yield name, unit, codes

    def _of_combination(self, name: str, unit: Term, codes: Integers) -> Suspect | None:
        layer = self._evidence.layer_of(codes)
        if not self._group_around(unit, codes):
            return None
        whole, rows = layer.by_unit(codes), codes[layer.rows]
        if not (_is_clear(whole, rows) or passes(whole, STRONG_EVIDENCE)):
            return None
        added = layer.beyond(map(self._cells, _parts(unit))).by(codes)
        is_clear = _is_clear(whole, rows) and _is_clear(added, rows)
        if self._is_unit(name, unit):
            return (
                Suspect(name, whole, unit, is_clear) if is_clear or passes(added, STRONG_EVIDENCE) else None
            )
        levels = self._levels(name)
        is_block = levels >= SEVERAL_SUBJECTS or name in self._labelled or is_headed(name, BATCH_WORDS)
        return Suspect(name, whole, unit) if is_clear and is_block and levels >= FEW_SUBJECTS else None

    def _is_unit(self, name: str, unit: Term) -> bool:
        """The cells of two factors that interact are alike too, so a unit needs some other sign."""
        if self._surely_names_subjects(name):
            return True
        if self._levels(name) >= SEVERAL_SUBJECTS and self._is_crossover(unit):
            return True
        could_be_numbers = name in self._labelled or name not in self._design.terms.columns
        return could_be_numbers and self._is_renumbered(name, unit)

    def _may_name_subjects(self, name: str) -> bool:
        design, codes = self._design, self._evidence.categories[name]
        if name in self._effects or (name in design.variables and design.is_numeric(name)):
            return False
        if any(self._sheet.determines([group], [name]) for group in self._effects):
            return False
        is_factor = is_headed(name, FACTOR_WORDS) or names_series(name)
        return name in self._labelled or (codes.max() + 1 >= FEW_SUBJECTS and not is_factor)

    def _surely_names_subjects(self, name: str) -> bool:
        least = FEW_SUBJECTS if is_headed(name, SUBJECT_WORDS) else SEVERAL_SUBJECTS
        return name in self._labelled and self._levels(name) >= least

    def _is_crossover(self, unit: Term) -> bool:
        """Whether the columns together tell a tested variable that none of them tells alone."""
        determines = self._sheet.determines
        return any(
            determines(unit, [group]) and not any(determines([name], [group]) for name in unit)
            for group in self._effects
        )

    def _is_renumbered(self, name: str, unit: Term) -> bool:
        """Whether samples with one number, in different groups, are no more alike than any two."""
        design, groups = self._design, tuple(other for other in unit if other != name)
        if not set(groups) <= set(design.variables):
            return False
        model = design.matrix_of(design.terms.with_terms([*design.terms.without(name).terms, groups]))
        left = Leftover(self._evidence.logs, model.values)
        whole, shared = left.by(self._cells(unit)), left.by(self._cells((name,)))
        if not 0 < shared.df < whole.df:
            return False
        added = (whole.share - shared.share) / (whole.df - shared.df)
        return shared.share / shared.df < MEANINGFUL_RATIO * added

    def _group_around(self, unit: Term, codes: Integers) -> str:
        """A tested variable whose effect is estimated between these units, and not inside them."""
        if _companions(codes) + 1 < LEAST_INFLATION:
            return ""
        is_coarser = self._evidence.is_of_subjects(codes)
        are_several = codes.max() + 1 >= SEVERAL_SUBJECTS
        are_subjects = are_several or any(is_headed(name, SUBJECT_WORDS) for name in unit)
        for group, effect in self._effects.items():
            shares = shares_between(self._unprotected(effect, codes), codes)
            if not len(shares):
                continue
            # A few batches, or batches of subjects, of which one holds both groups are fitted as they are.
            is_mostly = are_several and not is_coarser and shares.mean() >= MOSTLY - 1e-8
            if is_mostly or shares.min() > WHOLLY or (are_subjects and shares.max() > WHOLLY):
                return group
        return ""

    def _unprotected(self, effect: Floats, codes: Integers) -> Floats:
        """Units inside the design's subjects can only mislead about what changes within a subject."""
        is_finer = self._evidence.splits_subjects(codes)
        return effect - group_means(effect, self._evidence.subjects if is_finer else 0 * codes)

    def _levels(self, name: str) -> int:
        return int(self._evidence.categories[name].max()) + 1

    def _cells(self, unit: Term) -> Integers:
        """Each sample's combination of these columns, numbered in order of first appearance."""
        columns = [self._evidence.categories[name] for name in unit]
        keys = np.ravel_multi_index(columns, [each.max() + 1 for each in columns])
        _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[codes]


def _parts(unit: Term) -> list[Term]:
    return list(combinations(unit, len(unit) - 1))


def _companions(codes: Integers) -> float:
    """The mean number of other samples with which a sample shares its unit."""
    return float(np.mean(np.bincount(codes)[codes])) - 1


def _is_clear(explained: Explained, codes: Integers) -> bool:
    return passes(explained, CLEARLY_ALIKE) and 1 + _companions(codes) * explained.excess >= LEAST_INFLATION
