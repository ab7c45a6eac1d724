"""What the checks of a list of hits found, as numbers and in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median_low
from typing import Any

from deseq_mc.arrays import Flags
from deseq_mc.errors import listing
from deseq_mc.model.results import contrast_key

MANY_GO = 1 / 6  # of the hits. A list that is a fifth false loses most of its false hits, but not all.
FEWEST_GONE = 2  # One gene near the limit can go for any reason.
MORE_FOUND, FEWEST_GAINED = 1.1, 5
SHUFFLE_LEVEL = 0.05
FEWEST_SHUFFLES = 19  # With fewer, no p-value reaches that level.
SHARED = "the variation that replicates share"
BATCH_OR_BIOLOGY = "which may be a batch or the biology itself"


def hits_in_words(count: int) -> str:
    """Write a number of hits: no hits, 1 hit, 1,200 hits."""
    return "1 hit" if count == 1 else f"{count or 'no':{',' if count else ''}} hits"


@dataclass(frozen=True)
class LatentComparison:
    """A contrast's hits, without and with `--latent`."""

    is_latent: bool  # whether the user's own results are those with `--latent`
    plain_hits: int = 0
    latent_hits: int = 0
    standing: int = 0  # the plain hits whose padj is also below the limit with `--latent`
    stands: Flags | None = None  # those genes; None if the comparison could not be made
    obstacle: str = ""  # why it could not

    @property
    def is_flagged(self) -> bool:
        """Whether so many hits go that the list rests on the shared variation."""
        gone = self.plain_hits - self.standing
        return gone >= FEWEST_GONE and gone > MANY_GO * self.plain_hits

    @property
    def sentence(self) -> str:
        """How many hits stand, and what it means if many do not."""
        if self.stands is None:
            return f"The hits could not be tested again without {SHARED}: {self.obstacle}."
        plain, latent = hits_in_words(self.plain_hits), hits_in_words(self.latent_hits)
        if self.is_latent:
            found = f"The test finds {latent} with --latent and {plain} without it"
            return found + f": the groups differ along {SHARED}, {BATCH_OR_BIOLOGY}" * self.is_flagged + "."
        if not self.plain_hits:
            found = f"but {latent} without" if self.latent_hits else "with or without"
            return f"There are no hits, {found} {SHARED}."
        found = f"{self.standing:,} of {plain} stand{'s' * (self.standing == 1)} without {SHARED}"
        return found + f": the groups differ along that variation, {BATCH_OR_BIOLOGY}" * self.is_flagged + "."

    @property
    def advice(self) -> str:
        """Advice to use `--latent`, if it was tried and found clearly more hits."""
        enough = max(MORE_FOUND * self.plain_hits, self.plain_hits + FEWEST_GAINED)
        if self.is_latent or self.latent_hits < enough:
            return ""
        return f"Consider --latent, which finds {hits_in_words(self.latent_hits)} in this table."


@dataclass(frozen=True)
class Shuffles:
    """The hits that the same samples give when their labels are shuffled."""

    observed: int  # with the true labels
    hits: tuple[int, ...] = ()
    is_complete: bool = False  # whether every shuffle that the design allows was tried
    scheme: str = ""  # as in "The labels were shuffled within each donor"
    obstacle: str = ""  # why there is no shuffle

    @property
    def pvalue(self) -> float | None:
        """The share of labellings, the true one included, that give at least as many hits as it does."""
        if not self.hits:
            return None
        return (1 + sum(count >= self.observed for count in self.hits)) / (1 + len(self.hits))

    @property
    def are_too_few(self) -> bool:
        """Whether even the best outcome would not be significant."""
        return len(self.hits) < FEWEST_SHUFFLES

    @property
    def sentence(self) -> str:
        """What chance gives, and the p-value of the whole list."""
        if not self.hits:
            return f"The labels were not shuffled: {self.obstacle}."
        count, most = len(self.hits), max(self.hits)
        given = f"typically gave {hits_in_words(median_low(self.hits))} and at most {most:,}"
        said = (
            f"With the labels shuffled {self.scheme} in {count:,} way{'s' * (count > 1)}, the test "
            f"{given if most else 'never gave a hit'}, so the list as a whole has p = {self.pvalue:.2g}."
        )
        if not self.are_too_few:
            return said
        cause = "This design allows too few shuffles" if self.is_complete else "Those are too few shuffles"
        return f"{said} {cause} for a p-value below {1 / (count + 1):.2g}."


@dataclass(frozen=True)
class Influence:
    """Samples that the list hangs on or suffers from."""

    samples: tuple[str, ...]
    kind: str  # noisy, mislabelled, hinders or carries
    hits_without: int

    @property
    def sentence(self) -> str:
        """What is the matter with the samples."""
        names, is_one = listing(self.samples), len(self.samples) == 1
        ending, without = "s" * is_one, f"without {'it' if is_one else 'them'}"
        finding = {
            "noisy": f"{names} {'is' if is_one else 'are'} far noisier than the other samples",
            "mislabelled": f"{names} look{ending} like the other group",
            "hinders": f"The list suffers from {names}",
            "carries": f"The list hangs on {names}",
        }[self.kind]
        return f"{finding}: {without} the test finds {hits_in_words(self.hits_without)}."


@dataclass(frozen=True)
class Omissions:
    """The hits without each sample, or each subject, in turn."""

    unit: str  # `sample`, or the subjects' column
    members: dict[str, tuple[str, ...]]  # the samples of every unit, whether or not it was left out
    hits_without: dict[str, int]  # by unit; only those that were left out
    observed: int
    held: int  # the hits that are hits in every one of those fits
    influences: tuple[Influence, ...]
    is_budgeted: bool  # whether only the units that stand out most were left out

    @property
    def influential(self) -> tuple[str, ...]:
        """The samples that the list hangs on or suffers from."""
        return tuple(sample for each in self.influences for sample in each.samples)

    @property
    def sentence(self) -> str:
        """Which hits hold, and which samples matter."""
        if not self.hits_without:
            return f"No {self.unit} could be left out: too few replicates would remain."
        fewest, most = min(self.hits_without.values()), max(self.hits_without.values())
        which = f"each {self.unit} in turn"
        if self.is_budgeted:
            which += f" (only the {len(self.hits_without)} of {len(self.members):,} that stand out most)"
        found = hits_in_words(most) if fewest == most else f"{fewest:,} to {hits_in_words(most)}"
        said = f"Without {which} the test finds {found}"
        said += f", and {self.held:,} of the {self.observed:,} hold every time." if self.observed else "."
        return " ".join(
            [said, *([each.sentence for each in self.influences] or ["No sample is clearly at fault."])]
        )


@dataclass(frozen=True)
class ContrastChecks:
    """All checks of one contrast. `run` makes the shuffles and omissions only with `--check`."""

    hits: int
    latent: LatentComparison
    shuffles: Shuffles | None = None
    omissions: Omissions | None = None

    @property
    def verdict(self) -> str:
        """What to conclude from all the checks; empty without `--check`."""
        if self.shuffles is None or self.omissions is None:
            return ""
        if self.omissions.influences:
            return (
                f"Look up {listing(self.omissions.influential)} in the lab records, and change the sample "
                "sheet only if they confirm a fault: a hidden batch looks the same, and dropping or "
                "relabelling samples by their expression makes hits."
            )
        if not self.hits:
            return "No change was found, and no faulty sample explains that."
        shuffles = self.shuffles
        if (shuffles.pvalue or 0) > SHUFFLE_LEVEL and max(shuffles.hits) >= shuffles.observed:
            return "Do not rely on this list: chance gives as many hits with these very samples."
        if self.latent.is_flagged:
            return (
                "Take the hits that rest on the shared variation as one finding, not as many, "
                "and rule out a batch before you call it biology."
            )
        if self.omissions.hits_without and not self.omissions.held:
            return "The list is at the limit of what these replicates can show: no hit holds in every fit."
        if shuffles.are_too_few or self.latent.stands is None:
            return "Nothing speaks against this list, though not every check could judge it."
        return "The list passes all three checks."

    @property
    def sentences(self) -> list[str]:
        """All that there is to say, in the order in which to read it."""
        parts = [each.sentence for each in (self.latent, self.shuffles, self.omissions) if each]
        return [part for part in (*parts, self.latent.advice, self.verdict) if part]

    @property
    def methods(self) -> str:
        """How the checks were made, for the methods of a paper."""
        parts = []
        if self.latent.stands is not None:
            parts.append(
                f"The test was made both with and without hidden factors, which take out {SHARED}, "
                "and the two lists were compared."
            )
        if self.shuffles and self.shuffles.hits:
            parts.append(
                f"Dispersions and tests were computed again for {len(self.shuffles.hits):,} shuffles of the "
                f"labels {self.shuffles.scheme}. The p-value of the list is the share of labellings, the "
                "true one included, that gave at least as many hits."
            )
        if self.omissions and self.omissions.hits_without:
            parts.append(
                f"The analysis was repeated {len(self.omissions.hits_without):,} times with one "
                f"{self.omissions.unit} left out, keeping the normalisation."
            )
        return " ".join(parts)

    def summary(self) -> dict[str, Any]:
        """Give the numbers as `check --summary` and `run.json` hold them. None stands for not known."""
        latent, is_compared = self.latent, self.latent.stands is not None
        facts: dict[str, Any] = {
            "hits": self.hits,
            "hits_with_latent": (self.hits if latent.is_latent else latent.standing) if is_compared else None,
            "plain_hits": latent.plain_hits if is_compared else None,
            "latent_hits": latent.latent_hits if is_compared else None,
            "rests_on_shared_variation": latent.is_flagged if is_compared else None,
        }
        if self.shuffles:
            facts |= {"shuffled_hits": list(self.shuffles.hits), "shuffle_pvalue": self.shuffles.pvalue}
        if omissions := self.omissions:
            left_out = omissions.hits_without.items()
            facts |= {
                "left_out": omissions.unit,
                "hits_without": {name: hits for unit, hits in left_out for name in omissions.members[unit]},
                "influential": list(omissions.influential),
            }
        return facts | {"sentences": self.sentences}


def by_level_and_contrast(levels: Mapping[str, Mapping[str, ContrastChecks]]) -> dict[str, ContrastChecks]:
    """Join the checks of the levels of `--by`, under the names that their stacked contrasts have."""
    return {contrast_key(level, name): each for level, own in levels.items() for name, each in own.items()}


def summary_of(checks: Mapping[str, ContrastChecks]) -> dict[str, Any]:
    """Give the numbers of each contrast, as JSON values."""
    return {name: each.summary() for name, each in checks.items()}
