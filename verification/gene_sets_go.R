# Write the biological processes of the Gene Ontology as a GMT of human Ensembl ids, from Bioconductor's annotation.
# Usage: Rscript gene_sets_go.R OUTPUT
suppressPackageStartupMessages({library(org.Hs.eg.db); library(GO.db)})

processes <- keys(GO.db, keytype = "GOID")[Ontology(keys(GO.db, keytype = "GOID")) == "BP"]
entrez <- as.list(org.Hs.egGO2ALLEGS)
entrez <- lapply(entrez[intersect(names(entrez), processes)], unique)
pairs <- merge(data.frame(term = rep(names(entrez), lengths(entrez)), gene_id = unlist(entrez, use.names = FALSE)),
               toTable(org.Hs.egENSEMBL))
genes <- sapply(split(pairs$ensembl_id, pairs$term), function(ids) paste(unique(ids), collapse = "\t"))
writeLines(sprintf("%s (%s)\tna\t%s", Term(names(genes)), names(genes), genes), commandArgs(trailingOnly = TRUE))
