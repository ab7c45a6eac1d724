"""edgeR's adjusted p-values for many trials: one R process, and a cache keyed by the input."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from verification.harness import run_r

SCRIPT = Path(__file__).with_suffix(".R")


def edger_padj(trials, work, script=SCRIPT):
    """For each trial, an adjusted p-value a gene; NaN where filterByExpr drops it."""
    cache = work / "edger"
    cache.mkdir(parents=True, exist_ok=True)
    answers = [cache / _key(trial, script) for trial in trials]
    waiting = {
        answer.name: trial for answer, trial in zip(answers, trials, strict=True) if not answer.exists()
    }
    if waiting:
        with TemporaryDirectory(dir=work) as jobs:
            for key, trial in waiting.items():
                Path(jobs, key).mkdir()
                trial.samples.to_csv(Path(jobs, key, "samples.tsv"), sep="\t", index=False)
                trial.counts.to_csv(Path(jobs, key, "counts.tsv"), sep="\t", index=False, header=False)
            run_r(script, jobs, cache)
    return [np.loadtxt(answer) for answer in answers]


def _key(trial, script):
    sheet = trial.samples.to_csv(index=False).encode()
    return hashlib.sha256(script.read_bytes() + sheet + trial.counts.to_numpy(float).tobytes()).hexdigest()[
        :20
    ]
