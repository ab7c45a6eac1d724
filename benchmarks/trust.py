"""Time `check`, `power`, and the comparison with --latent in `run`: python -m benchmarks.trust."""

import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.latent import counts_with_factors
from benchmarks.timing import time_once, timed
from deseq_mc import api
from deseq_mc.steps import run

GENES = 20_000
DESIGNS = ("~ condition", "~ pair + condition", "~ condition + (1|donor)")


def write_experiment(folder, samples):
    """Write counts with hidden factors, in which a tenth of the genes are halved in B."""
    counts, places = counts_with_factors(GENES, samples), np.arange(samples)
    counts.iloc[::10, samples // 2 :] = np.random.default_rng(0).binomial(
        counts.iloc[::10, samples // 2 :], 0.5
    )
    columns = {"pair": places % (samples // 2), "donor": places // 2, "condition": places >= samples // 2}
    sheet = pd.DataFrame(columns, counts.columns).astype(int).map("x{}".format)
    counts.rename_axis("gene").to_csv(folder / "counts.tsv", sep="\t")
    sheet.rename_axis("sample").to_csv(folder / "samples.tsv", sep="\t")


def seconds_in_comparison(folder, design):
    """Time the comparison alone, inside a run."""
    spent, compare = [], run.compare_with_latent

    def timed_comparison(*arguments, **keywords):
        start = time.perf_counter()
        found = compare(*arguments, **keywords)
        spent.append(time.perf_counter() - start)
        return found

    run.compare_with_latent = timed_comparison
    try:
        api.run(folder / "counts.tsv", folder / "samples.tsv", design=design)
    finally:
        run.compare_with_latent = compare
    return sum(spent)


def timings(folder, design, with_commands):
    """Say how long `run` takes and what the comparison adds; and how long `check` and `power` take."""
    given = f"counts.tsv -s samples.tsv --design '{design}'"
    whole, part = timed(f"deseq-mc run {given} -o out", folder).seconds, seconds_in_comparison(folder, design)
    said = [f"run {whole:.2f} s, the comparison adds {part / (whole - part):.0%}"]
    for command in ("check", "power") if with_commands else ():
        said.append(f"{command} {time_once(f'deseq-mc {command} {given} -o out.tsv', folder).seconds:.1f} s")
    return "; ".join(said)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for samples in (6, 12, 100, 400):
            write_experiment(folder, samples)
            for design in DESIGNS if samples == 12 else DESIGNS[:1]:
                print(f"{GENES} × {samples}, {design}: {timings(folder, design, samples == 12)}", flush=True)
