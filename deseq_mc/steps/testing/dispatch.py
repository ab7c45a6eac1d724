"""Check a test's options against the table of methods, and load the method."""

from importlib import import_module
from types import ModuleType
from typing import Any

from deseq_mc.errors import UsageError
from deseq_mc.methods import COLUMN, METHODS
from deseq_mc.model.design.resolved import Design
from deseq_mc.options import flag_of, require_choice
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions

MOST_CONDITIONS = 50  # of an exact test


def fits_exact_test(design: Design, conditions: int) -> bool:
    """Tell whether an exact test can take this design: one factor, with not too many levels."""
    return design.is_one_factor and conditions <= MOST_CONDITIONS


def checked_method(options: PairwiseOptions | MultiOptions, design: Design, conditions: int) -> ModuleType:
    """Refuse options that the method cannot take, and import the module that runs it."""
    method, flag = METHODS[options.method or ""], options.method_flag
    if design.subject and not method.takes_random_intercept:
        raise UsageError(
            f"{flag} {options.method} cannot fit the random intercept (1|{design.subject}) in the design. "
            f"Give {flag} moderated, which can."
        )
    if design.experiment.latent and method.needs == COLUMN:
        raise UsageError(
            f"{flag} {options.method} gives the published test as it is, so it takes no --latent. Leave out "
            f"{flag}, or start again from the counts without --latent."
        )
    for name in options.given():
        takers = [other for other in METHODS if name in METHODS[other].accepts]
        if takers and options.method not in takers:
            raise UsageError(
                f"{flag_of(name)} applies to {flag} {' and '.join(takers)}, not {options.method}. "
                "Leave it out."
            )
    if method.is_exact and not fits_exact_test(design, conditions):
        raise UsageError(
            f"{flag} {options.method} takes one factor of up to {MOST_CONDITIONS} levels and no covariates, "
            f"and the design is '{design.formula}'. Leave out {flag} to get a test that fits it."
        )
    if options.ordering and conditions > 2:
        require_choice("--ordering", options.ordering, ("probability", "deviance"))
    if options.draws is not None and options.sampler == "enumerate":
        raise UsageError("--sampler enumerate sums every split and draws none. Leave out --draws.")
    return import_module(f"deseq_mc.steps.testing.{method.module}")


def settings_of(options: PairwiseOptions | MultiOptions, design: Design) -> dict[str, Any]:
    """Return the settings that both tests record, defaults included."""
    settings: dict[str, Any] = {"method": options.method, "design": design.formula}
    if METHODS[settings["method"]].is_exact:
        settings["ordering"] = options.ordering or (
            "deviance" if options.method == "exact" else "probability"
        )
        settings |= {"sampler": options.sampler or "auto", "draws": options.draws, "seed": options.seed or 0}
    return settings
