"""The table of test methods: what each needs, accepts, runs, adds and says."""

from typing import NamedTuple

# The two halves of the default fit: DESeq2's dispersions, and the prior that other tests average over.
COLUMN, PRIOR = "column", "prior"
BY_MODEL = ("compare", "each_vs_rest", "coef", "lfc_threshold", "alternative")
SAMPLING = ("sampler", "draws", "seed")


class Method(NamedTuple):
    """What the commands need to know of one test method."""

    module: str  # in steps/testing, with `test_contrasts` and `test_jointly`
    commands: tuple[str, ...]
    needs: str  # the half of the fit that its p-values rest on
    accepts: tuple[str, ...]  # of the options that only some methods take
    says: str  # in the methods paragraph
    takes_random_intercept: bool = False
    is_exact: bool = False  # takes one factor, and adds log10Pvalue and mcError
    is_deseq2: bool = False  # has R's numbers, and so its handling of outliers


BOTH = ("test-pairwise", "test-multi")
METHODS = {
    "wald": Method(
        "deseq2", BOTH[:1], COLUMN, BY_MODEL, "the Wald test of DESeq2 (Love et al. 2014)", is_deseq2=True
    ),
    "exact": Method(
        "exact",
        BOTH,
        PRIOR,
        SAMPLING,
        "an exact conditional test (after Evans et al. 2014) ordered by deviance",
        is_exact=True,
    ),
    "classic": Method(
        "exact", BOTH, COLUMN, (*SAMPLING, "ordering"), "the exact test of Evans et al. (2014)", is_exact=True
    ),
    "moderated": Method(
        "moderated",
        BOTH,
        PRIOR,
        ("reduced", *BY_MODEL),
        "a moderated likelihood-ratio test",
        takes_random_intercept=True,
    ),
    "lrt": Method(
        "deseq2",
        BOTH[1:],
        COLUMN,
        ("reduced", "compare"),
        "the likelihood-ratio test of DESeq2 (Love et al. 2014)",
        is_deseq2=True,
    ),
}


def methods_of(command: str) -> tuple[str, ...]:
    """List the methods that a command offers."""
    return tuple(name for name, method in METHODS.items() if command in method.commands)
