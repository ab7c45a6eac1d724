# Write the biological processes of the Gene Ontology as a GMT of human genes, from Bioconductor's annotation.
# Usage: Rscript gene_sets_go.R OUTPUT ENSEMBL|SYMBOL
suppressPackageStartupMessages({library(org.Hs.eg.db); library(GO.db)})

arguments <- commandArgs(trailingOnly = TRUE)
processes <- keys(GO.db, keytype = "GOID")[Ontology(keys(GO.db, keytype = "GOID")) == "BP"]
entrez <- as.list(org.Hs.egGO2ALLEGS)
entrez <- lapply(entrez[intersect(names(entrez), processes)], unique)
pairs <- merge(data.frame(term = rep(names(entrez), lengths(entrez)), gene_id = unlist(entrez, use.names = FALSE)),
               setNames(toTable(get(paste0("org.Hs.eg", arguments[2]))), c("gene_id", "id")))
genes <- sapply(split(pairs$id, pairs$term), function(ids) paste(unique(ids), collapse = "\t"))
writeLines(sprintf("%s (%s)\tna\t%s", Term(names(genes)), names(genes), genes), arguments[1])
