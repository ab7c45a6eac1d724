"""Results in words."""

from collections.abc import Iterable, Sequence

from deseq_mc.model.diagnostics import Pattern
from deseq_mc.model.hits import MULTI_SUFFIX, HitRule, Outcome

STATUS_WORDS = {
    "all_zero": "no reads in any sample",
    "low_count": "too few reads to be a hit, so left out of the adjustment",
    "outlier": "one sample has an extreme count",
    "zero_group": "no reads in one condition, so the fold change is only a bound",
    "both_zero": "no reads in the conditions compared",
    "not_converged": "the fit did not converge",
}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def title(outcome: Outcome) -> str:
    if outcome.is_multi and outcome.results.has("maxLog2FoldChange"):
        return f"Any effect of {outcome.name.removesuffix(MULTI_SUFFIX)}"
    numerator, denominator = _sides(outcome)
    return (
        f"{numerator} vs {denominator}" if outcome.name == f"{numerator}_vs_{denominator}" else outcome.name
    )


def brief_directions(outcome: Outcome) -> tuple[str, str]:
    """For a positive and a negative fold change."""
    numerator, denominator = _sides(outcome)
    if numerator == f"{denominator} + 1":
        return f"rising with {denominator}", f"falling with {denominator}"
    if not _compares_levels(outcome):
        return "positive", "negative"
    return f"higher in {numerator}", f"lower in {numerator}"


def directions(outcome: Outcome) -> tuple[str, str]:
    """Each completes "12 genes are ..."."""
    numerator, denominator = _sides(outcome)
    up, down = brief_directions(outcome)
    if _compares_levels(outcome):
        up, down = (f"{words} than in {denominator}" for words in (up, down))
    elif "_vs_" in denominator:
        (pair, _, first), second = numerator.rpartition("_in_"), denominator.rpartition("_in_")[2]
        between = f"for {pair.replace('_vs_', ' vs ')} in {first} than in {second}"
        return f"more up, or less down, {between}", f"more down, or less up, {between}"
    elif up == "positive":
        return "above zero in log2 fold change", "below zero in log2 fold change"
    # Under an interaction, a contrast holds at one level of the other variable.
    _, where, clause = outcome.test.get("meaning", "").partition(", adjusted for ")[0].partition("' where ")
    context = f", where {clause}" if where else ""
    return up + context, down + context


def undirected(outcome: Outcome) -> str:
    """Completes "12 genes are ..." for hits that have no direction."""
    if not outcome.is_multi:
        threshold = outcome.test.get("lfc_threshold")
        return f"changed by less than {f'{2**threshold:.3g}-fold' if threshold else 'the threshold'}"
    tested = outcome.label("contrast") or outcome.name
    is_term = " + " in tested or (":" in tested and ": " not in tested) or outcome.test.get("is_slope")
    if is_term or not outcome.levels:
        return f"significant for {tested}"
    among = joined(outcome.levels) if len(outcome.levels) <= 4 else f"the {len(outcome.levels)} conditions"
    return f"different {'between' if len(outcome.levels) == 2 else 'among'} {among}"


def rule_words(rule: HitRule) -> str:
    limits = [f"an adjusted p-value below {rule.padj:g}"]
    limits += [f"a fold change of at least {2**rule.lfc:.3g} in either direction"] if rule.lfc else []
    limits += [f"a mean normalised count of at least {rule.min_mean:g}"] if rule.min_mean else []
    return joined(limits)


def pattern_words(pattern: Pattern) -> str:
    if not pattern.high:
        return "Other patterns"
    if len(pattern.low) < len(pattern.high):
        return f"Low in {joined(pattern.low)}"
    return f"High in {joined(pattern.high)}"


def replication(levels: Sequence[str], sizes: Sequence[int]) -> str:
    if len(set(sizes)) == 1 and len(levels) > 6:
        return f"{len(levels)} conditions with {plural(sizes[0], 'sample')} each"
    if len(levels) > 12:
        return f"{len(levels)} conditions with {min(sizes)} to {max(sizes)} samples each"
    return joined(f"{level} (n = {size})" for level, size in zip(levels, sizes, strict=True))


def _sides(outcome: Outcome) -> tuple[str, str]:
    return outcome.label("numerator") or "", outcome.label("denominator") or ""


def _compares_levels(outcome: Outcome) -> bool:
    """As opposed to a slope, an interaction, or another tool's table."""
    numerator, denominator = _sides(outcome)
    is_interaction = denominator == "no interaction" or ("_vs_" in denominator and "_in_" in denominator)
    return bool(numerator) and not is_interaction and numerator != f"{denominator} + 1"
