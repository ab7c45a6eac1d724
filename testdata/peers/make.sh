#!/bin/sh
# Remake this folder: a simulated experiment, and what the R packages give for it.
# ASHR_RSCRIPT names another Rscript, if ashr is installed apart from Bioconductor.
set -eu
cd "$(dirname "$0")"
deseq-mc simulate --genes 1000 --conditions 2 --replicates 3 --batches 2 --block-sd 0.2 --depth 200000 \
  --near-zero 0.3 --changed 0.3 --fold-change 4 --effect-sd 1 --bcv-trend 0.5 --seed 1 -o .
rm truth.tsv
Rscript peers.R counts.tsv samples.tsv . batch
"${ASHR_RSCRIPT:-Rscript}" ashr.R .
Rscript ../../verification/transforms.R counts.tsv samples.tsv '~ condition' ./
for name in rlog-blind rlog-design vst-design; do
  head -n 101 $name.csv | gzip -n > $name.csv.gz
  rm $name.csv
done
