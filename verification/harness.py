"""What every verification module shares. A module exposes `checks(context) -> Iterator[Check]`."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

INSTALL_R = (
    "On Debian or Ubuntu: apt-get install --no-install-recommends "
    "r-bioc-deseq r-bioc-deseq2 r-bioc-edger r-bioc-limma r-bioc-sva r-bioc-tximport "
    "r-cran-lmertest r-cran-statmod "
    "r-bioc-org.hs.eg.db r-bioc-go.db"
)


class MissingPrerequisiteError(Exception):
    """A peer or a data set is not there. The message says how to get it."""


@dataclass(frozen=True)
class Check:
    """A measured value and the bounds that it must keep."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    beside: str = ""  # context for the reader, such as a peer's value
    # A miss that the docs explain. It is shown as one, and fails the run only beyond this value.
    known_miss_up_to: float | None = None

    @property
    def passed(self) -> bool:
        above = self.at_least is None or self.value >= self.at_least
        return above and (self.at_most is None or self.value <= self.at_most)

    @property
    def verdict(self) -> str:
        if self.passed:
            return "PASS"
        if self.known_miss_up_to is None:
            return "FAIL"
        low, high = sorted((self.at_most if self.at_least is None else self.at_least, self.known_miss_up_to))
        return "MISS" if low <= self.value <= high else "FAIL"

    def __str__(self) -> str:
        limits = ((">=", self.at_least), ("<=", self.at_most))
        bounds = ", ".join(f"{sign} {limit:.4g}" for sign, limit in limits if limit is not None)
        return f"{self.verdict}  {self.name}: {self.value:.4g} ({bounds})  {self.beside}".rstrip()


@dataclass(frozen=True)
class Context:
    data: Path | None  # holds sets/NAME/{counts.tsv.gz,samples.tsv} and raw/
    work: Path  # for scratch files and the peers' cached answers

    def real(self, *parts: str) -> Path:
        """A file or folder of the real data."""
        if self.data is None or not self.data.joinpath(*parts).exists():
            raise MissingPrerequisiteError(
                f"Real data '{'/'.join(parts)}' not found. Pass DATA=FOLDER, as docs/verification.md says."
            )
        return self.data.joinpath(*parts)


def run_r(script: Path, *arguments: object) -> None:
    if shutil.which("Rscript") is None:
        raise MissingPrerequisiteError(f"R is not installed. {INSTALL_R}")
    done = subprocess.run(["Rscript", script, *map(str, arguments)], capture_output=True, text=True)
    if "there is no package called" in done.stderr:
        raise MissingPrerequisiteError(f"{done.stderr.strip()}\n{INSTALL_R}")
    if done.returncode:
        raise RuntimeError(f"{script.name} failed:\n{done.stderr}")
