#!/bin/bash
# How the tables in format-v2/ and format-v3/ were written. Each is written once, by the release that brought its format,
# and is never written again. Usage, in testdata/: bash make_stored.sh 2|3 PATH_OF_THAT_DESEQ_MC
set -euo pipefail
deseq_mc=$2 work=$(mktemp -d)

# Simulate 300 genes in two groups of six: with a noisy group, with three subjects a group, and with a hidden batch.
python - "$work" <<'PYTHON'
import sys
import numpy as np
import pandas as pd

rng = np.random.default_rng(3)
samples = [f"s{number}" for number in range(1, 13)]
genes = pd.Index([f"g{number}" for number in range(1, 301)], name="gene")
is_treated = np.repeat([0, 1], 6)
sheet = {"sample": samples, "condition": np.where(is_treated, "treated", "control")}
pd.DataFrame(sheet).to_csv(f"{sys.argv[1]}/samples.tsv", sep="\t", index=False)
donors = np.repeat([f"d{number}" for number in range(1, 7)], 2)
pd.DataFrame(sheet | {"donor": donors}).to_csv(f"{sys.argv[1]}/donors.tsv", sep="\t", index=False)
gc = rng.uniform(0.3, 0.7, 300).round(3)
pd.DataFrame({"gc": gc}, genes).to_csv(f"{sys.argv[1]}/genes.tsv", sep="\t")

changes = np.r_[rng.choice([-1.2, 1.2], 30), np.zeros(270)]
logs = rng.normal(5, 1.2, (300, 1)) + np.outer(changes, is_treated)
for name, extra, noise in [
    ("unequal", 0, np.where(is_treated, 4, 1)),
    ("subjects", np.repeat(rng.normal(0, 0.25, (300, 6)), 2, axis=1), 1),
    ("latent", np.outer(rng.normal(0, 0.3, 300), rng.normal(0, 1, 12)), 1),
    ("bias", np.outer(gc - 0.5, rng.normal(0, 2, 12)), 1),
]:
    sizes = 1 / (rng.lognormal(np.log(0.03), 0.4, (300, 1)) * noise)
    counts = rng.negative_binomial(sizes, sizes / (sizes + np.exp(logs + extra)))
    pd.DataFrame(counts, genes, samples).to_csv(f"{sys.argv[1]}/{name}.tsv", sep="\t")
PYTHON

if [ "$1" = 2 ]; then
  $deseq_mc dispersion "$work/unequal.tsv" -s "$work/samples.tsv" -o format-v2/unequal.tsv.gz
  $deseq_mc dispersion "$work/subjects.tsv" -s "$work/donors.tsv" --design '~ condition + (1|donor)' -o format-v2/subjects.tsv.gz
  $deseq_mc dispersion "$work/latent.tsv" -s "$work/samples.tsv" --latent -o format-v2/latent.tsv.gz
else
  cp "$work/bias.tsv" format-v3/counts.tsv
  # A factor of R states an order of its levels that is not that of the samples.
  Rscript -e 'sheet <- read.delim(commandArgs(TRUE)[1]); sheet$condition <- factor(sheet$condition, c("treated", "control"))
              saveRDS(sheet, commandArgs(TRUE)[2])' "$work/samples.tsv" "$work/samples.rds"
  for table in fit.tsv fit.parquet; do
    $deseq_mc annotate format-v3/counts.tsv --table "$work/genes.tsv" | $deseq_mc normalize -s "$work/samples.rds" --bias gc \
      | $deseq_mc dispersion -o "format-v3/$table"
  done
fi
