"""The numbers behind the figures. The steps compute them and `report` draws them."""

from dataclasses import dataclass, field

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import listing
from deseq_mc.model.checks import ContrastChecks
from deseq_mc.model.counts import CountTable
from deseq_mc.model.findings import SampleCheck
from deseq_mc.model.hits import ContrastResults
from deseq_mc.model.power import Reach


@dataclass(frozen=True)
class Grouping:
    """Samples by their value in one or more columns of the sheet."""

    name: str
    levels: tuple[str, ...]
    codes: Integers  # each sample's place in `levels`


@dataclass(frozen=True)
class Course:
    """The samples along a time or a dose."""

    name: str
    positions: Floats  # of each sample
    ticks: dict[str, float]  # the positions by label; empty for a measurement such as age
    series: Grouping  # a line each
    is_tested: bool  # False for a covariate


@dataclass(frozen=True)
class Projection:
    """The samples on their principal components."""

    samples: tuple[str, ...]
    scores: Floats  # samples × components
    shares: Floats  # of the variance, by component
    genes: int
    removed: tuple[str, ...] = ()  # the variables whose effects were subtracted first
    share_corrected: float | None = None  # of these genes' variation between replicates, by `--latent`


@dataclass(frozen=True)
class Distances:
    """The distance between every two samples, and an order that puts similar ones together."""

    samples: tuple[str, ...]
    values: Floats  # samples × samples: the root mean square of the differences, in log2 units
    order: Integers  # similar samples side by side


@dataclass(frozen=True)
class Pattern:
    """Genes that are high in the same groups of samples."""

    high: tuple[str, ...]  # empty for the genes of all the rarer patterns
    low: tuple[str, ...]
    genes: int
    shown: int  # how many of them the heat map has a row for


@dataclass(frozen=True)
class Profiles:
    """How genes vary across the samples, which come group by group."""

    samples: Integers
    grouping: Grouping
    values: Floats  # samples × genes, in standard deviations from the gene's mean
    high: Flags  # genes × groups; or × samples, where all are of one group
    removed: tuple[str, ...]


@dataclass(frozen=True)
class HeatMap:
    """The values of a heat map. Rows come pattern by pattern, and columns group by group."""

    genes: tuple[str, ...]
    samples: tuple[str, ...]
    values: Floats  # genes × samples, in standard deviations from the gene's mean
    grouping: Grouping
    patterns: tuple[Pattern, ...]
    removed: tuple[str, ...]


@dataclass(frozen=True)
class Filtering:
    """The number of hits when the genes below each mean count are left out."""

    name: str
    quantiles: Floats
    hits: Integers
    smooth: Floats
    quantile: float  # of the threshold that was used
    threshold: float


@dataclass(frozen=True)
class Variances:
    """The variance among replicates of each expressed gene's normalised counts, seen and expected."""

    means: Floats
    observed: Floats
    poisson: Floats
    trend: Floats  # of the dispersion
    spread: Floats | None  # the standard deviation of the log dispersion, if the trend is the prior's centre


@dataclass(frozen=True)
class Overlap:
    """Shared hits. Each gene counts once, under exactly the contrasts that it is a hit of."""

    totals: Integers  # by contrast
    members: Flags  # combinations × contrasts, the commonest first
    sizes: Integers
    opposed: Integers  # of each combination's genes, those that go up in one contrast and down in another


@dataclass(frozen=True)
class Factor:
    """One hidden factor: its strength, each sample's score, and the sheet's columns that it follows."""

    share: float  # of the variation between replicates
    scores: list[float]  # by sample
    follows: dict[str, float]  # by sheet column outside the design, the share of the factor that it explains


@dataclass(frozen=True)
class SharedVariation:
    """The variation that replicates share, as the hidden factors describe it."""

    share: float  # of the variation between replicates, in all the factors
    noise_left: float  # the variance that the tests meet, over that without `--latent`
    factors: list[Factor]  # the strongest
    unchanged_because: str  # empty if the data are adjusted

    def __str__(self) -> str:
        if self.unchanged_because:
            return f"--latent changes nothing: {self.unchanged_because}."
        columns = list(dict.fromkeys(column for factor in self.factors for column in factor.follows))
        follows = f"the sheet's {listing(columns)}" if columns else "no column of the sheet"
        share = f"{self.share:.0%} of the variation between replicates"
        return f"Hidden factors carry {share}, and follow {follows}."


@dataclass(frozen=True)
class Overview:
    """All the numbers that a report shows. What belongs to one contrast is kept under its name."""

    table: CountTable  # fitted
    is_fit_of_results: bool  # False if the results have no digest to confirm it
    conditions: Grouping
    covariate: Grouping | None
    subjects: Grouping | None
    courses: tuple[Course, ...]
    check: SampleCheck
    projections: tuple[Projection, ...]
    distances: Distances
    variances: Variances | None
    contrasts: tuple[ContrastResults, ...]
    gene_rows: dict[str, Integers]  # for each row of a contrast, its gene's place in the table
    profiles: tuple[Profiles, ...]
    profile_places: dict[str, int]
    filterings: dict[str, Filtering]
    sets: tuple[ContrastResults, ...]  # the results of `enrich`
    shared: SharedVariation
    without_factors: Floats | None  # the counts, if `--latent` adjusted them
    notes: tuple[str, ...]  # on what the tests gave less weight to
    noisy: dict[str, float]  # by sample that stands out, its multiple of the usual variance
    checks: dict[str, ContrastChecks] = field(default_factory=dict)  # only `run` makes them
    reaches: dict[str, Reach] = field(default_factory=dict)  # where there are few hits or none
