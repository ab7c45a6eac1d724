# Write the GO terms of human genes from Bioconductor's annotation: as they are annotated, and with all wider terms.
# Usage: Rscript gene_ontology.R DIRECT.tsv GOALL.tsv
suppressPackageStartupMessages(library(org.Hs.eg.db))

paths <- commandArgs(trailingOnly = TRUE)
save <- function(map, path) {
  write.table(unique(toTable(map)[, c("gene_id", "go_id")]), path, sep = "\t", quote = FALSE, row.names = FALSE)
}
save(org.Hs.egGO, paths[1])
save(org.Hs.egGO2ALLEGS, paths[2])
