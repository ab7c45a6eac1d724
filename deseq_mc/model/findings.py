"""What the checks of the samples find."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """Something about the samples that the user should look into."""

    kind: str  # shallow, outlier, swapped, mislabelled or covariate
    samples: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class SampleCheck:
    """What the checks of the samples found, and whether they could look for swaps."""

    findings: tuple[Finding, ...]
    sought_swaps: bool  # False where the experiment is too small to tell
