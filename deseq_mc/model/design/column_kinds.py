"""Tell from a column of the sheet whether it holds measurements, or the labels of subjects."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deseq_mc.model.design.formula import Term
from deseq_mc.model.design.sheet import Experiment, SampleSheet, formula_of
from deseq_mc.model.headings import BATCH_WORDS, FACTOR_WORDS, SUBJECT_WORDS, is_headed, names_series
from deseq_mc.model.numbers import MISSING, is_number, plain_number

FEWEST_VALUES, MANY_VALUES = 4, 15


def with_slopes(experiment: Experiment) -> Experiment:
    """Add the design's plain measurements to the experiment's numeric variables."""
    formula, sheet = formula_of(experiment), experiment.sheet
    if formula is None:
        return experiment
    given = map(sheet.column_name, experiment.numeric)
    settled = {*given, *experiment.categorical, *formula.splines, *formula.subject}
    found = [n for n in formula.variables if n not in settled and is_measurement(sheet, n, formula.subject)]
    return replace(experiment, numeric=tuple(sorted({*experiment.numeric, *found})))


def is_measurement(sheet: SampleSheet, name: str, subject: Term = ()) -> bool:
    """Tell whether a column holds numbers that were measured, and so seldom repeat, as doses and ids do.

    A few words among them, such as `unknown` or `>90`, do not make them labels: those are to be refused.
    """
    values: Sequence[str] = sheet.values(name)
    if subject and sheet.determines(subject, [name]):  # An age counts once, however many visits there are.
        values = list(dict(zip(sheet.codes(subject), values, strict=True)).values())
    repeats = Counter(value for value in values if is_number(value))
    words = sum(value not in repeats and value not in MISSING for value in values)
    numbers = np.array([plain_number(value) for value in repeats], dtype=float)
    if len(numbers) < FEWEST_VALUES or 2 * words > repeats.total() or not np.isfinite(numbers).all():
        return False
    single = list(repeats.values()).count(1)
    if np.any(numbers % 1):
        return single >= max(3, len(numbers) / 4) or (len(numbers) >= MANY_VALUES and single >= 2)
    if labels_subjects(sheet, name) or is_headed(name, f"{FACTOR_WORDS}|{BATCH_WORDS}"):
        return False
    is_scattered = len(numbers) >= MANY_VALUES and single >= len(numbers) / 5 and max(repeats.values()) >= 4
    return single > len(numbers) / 2 or is_scattered


def labels_subjects(sheet: SampleSheet, name: str) -> bool:
    """Tell whether a column names subjects: by its heading, or by counting off as P01, P02, P03 do."""
    if is_headed(name, SUBJECT_WORDS):
        return True
    levels = set(sheet.values(name)) - sheet.missing_marks(name)
    parts = [re.fullmatch("([^0-9]*)([0-9]{1,9})", level) for level in levels]
    numbered = [part for part in parts if part]
    if len(numbered) < max(len(parts), 2) or names_series(name) or is_headed(name, FACTOR_WORDS):
        return False
    numbers = {int(part[2]) for part in numbered}
    return min(numbers) % 100 <= 1 and len(numbers) >= 0.75 * (max(numbers) - min(numbers) + 1)
