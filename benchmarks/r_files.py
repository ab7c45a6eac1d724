"""Time `pseudobulk` and R's readRDS on 50,000 cells: python -m benchmarks.r_files FOLDER."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import time_once

COMMANDS = {
    "deseq-mc": "deseq-mc pseudobulk -q {} --group donor --group cell_type -o sums.tsv",
    "readRDS alone": "Rscript -e 'x <- readRDS(\"{}\")'",
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "seurat.rds").exists():
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), folder], check=True)
    for name in ("counts-only.rds", "seurat.rds"):
        for label, command in COMMANDS.items():
            before = os.times()
            timing = time_once(command.format(name), folder)
            seconds = sum(os.times()[2:4]) - sum(before[2:4])
            print(f"{name}, {label}: {timing.seconds:.1f} s, {seconds:.1f} of CPU, {timing.peak_mib} MiB")
