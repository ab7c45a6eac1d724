"""Tell from a column of the sheet whether it holds measurements, or the labels of subjects."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deseq_mc.model.design.formula import Term
from deseq_mc.model.design.sheet import MISSING, Experiment, SampleSheet, formula_of
from deseq_mc.model.numbers import plain_number

SUBJECT_WORDS = (
    "subject|subj|donor|patient|participant|person|individual|indiv|ind|animal|mouse|rat|plant|litter|"
    "family|pair|clone|culture|cage|replicate|rep|id"
)
FACTOR_WORDS = "condition|group|treatment|drug|genotype|strain|tissue|arm"
BATCH_WORDS = "batch|block|plate|lane|run|site|date"
ORDERED_WORDS = {
    "time",
    "timepoint",
    "minute",
    "hour",
    "day",
    "week",
    "month",
    "year",
    "visit",
    "stage",
    "dose",
    "age",
}
FEWEST_VALUES, MANY_VALUES = 4, 15


def with_slopes(experiment: Experiment) -> Experiment:
    """With the design's plain measurements among the numeric variables."""
    formula, sheet = formula_of(experiment), experiment.sheet
    if formula is None:
        return experiment
    given = map(sheet.column_name, experiment.numeric)
    settled = {*given, *experiment.categorical, *formula.splines, *formula.subject}
    found = [n for n in formula.variables if n not in settled and is_measurement(sheet, n, formula.subject)]
    return replace(experiment, numeric=tuple(sorted({*experiment.numeric, *found})))


def is_measurement(sheet: SampleSheet, name: str, subject: Term = ()) -> bool:
    """Numbers that were measured, and so seldom repeat. Chosen doses and times do, and so do ids."""
    values: Sequence[str] = sheet.values(name)
    if subject and sheet.determines(subject, [name]):  # An age counts once, however many visits there are.
        values = list(dict(zip(sheet.codes(subject), values, strict=True)).values())
    repeats = Counter(value for value in values if value not in MISSING)
    numbers = np.array([plain_number(value) for value in repeats], dtype=float)
    if len(numbers) < FEWEST_VALUES or not np.isfinite(numbers).all():
        return False
    single = list(repeats.values()).count(1)
    if np.any(numbers % 1):
        return single >= max(3, len(numbers) / 4) or (len(numbers) >= MANY_VALUES and single >= 2)
    if labels_subjects(sheet, name) or is_headed(name, f"{FACTOR_WORDS}|{BATCH_WORDS}"):
        return False
    is_scattered = len(numbers) >= MANY_VALUES and single >= len(numbers) / 5 and max(repeats.values()) >= 4
    return single > len(numbers) / 2 or is_scattered


def labels_subjects(sheet: SampleSheet, name: str) -> bool:
    """By its heading, or because it counts off: 1, 2, 3, or P01, P02, P03, with few gaps."""
    if is_headed(name, SUBJECT_WORDS):
        return True
    parts = [re.fullmatch("([^0-9]*)([0-9]{1,9})", level) for level in set(sheet.values(name)) - MISSING]
    numbered = [part for part in parts if part]
    is_ordered = any(word.removesuffix("s") in ORDERED_WORDS for word in _words(name))
    if len(numbered) < max(len(parts), 2) or is_ordered or is_headed(name, FACTOR_WORDS):
        return False
    numbers = {int(part[2]) for part in numbered}
    return min(numbers) % 100 <= 1 and len(numbers) >= 0.75 * (max(numbers) - min(numbers) + 1)


def is_headed(name: str, words: str) -> bool:
    """By its last word, so that `DonorID` holds donors and `donor_age` does not."""
    return bool(re.search(rf"\b(?:{words})s? ?(?:id|n|no|nr|num|number|name|code)?$", " ".join(_words(name))))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
