# Adjusted p-values of limma's camera on voom's values: with its default correlation, and with each set's own.
# Usage: Rscript gene_sets_camera.R JOBS CACHE GMT. Each file in JOBS holds counts whose columns' names start with their
# group, and gets a file of its name in CACHE. The genes and the sets are those that `enrich` tests by default.
suppressPackageStartupMessages(library(edgeR))

arguments <- commandArgs(trailingOnly = TRUE)
lines <- strsplit(readLines(arguments[3]), "\t")
genes <- lapply(lines, `[`, -(1:2))
sets <- factor(rep(sapply(lines, `[`, 1), lengths(genes)))
for (job in list.files(arguments[1], full.names = TRUE)) {
  counts <- as.matrix(read.delim(job, row.names = 1))
  counts <- counts[rowSums(counts) >= 10, ]
  design <- model.matrix(~ substr(colnames(counts), 1, 1))
  rows <- match(unlist(genes), rownames(counts))
  index <- split(rows[!is.na(rows)], sets[!is.na(rows)])
  index <- index[lengths(index) >= 10 & lengths(index) <= 500]
  values <- voom(calcNormFactors(DGEList(counts)), design)
  padj <- sapply(c(default = 0.01, own = NA), function(correlation)
    camera(values, index, design, inter.gene.cor = correlation, sort = FALSE)$FDR)
  found <- apply(padj, 1, min) < 0.05
  write.csv(data.frame(set = names(index), padj)[found, ], paste0(job, ".csv"), row.names = FALSE)
  file.rename(paste0(job, ".csv"), file.path(arguments[2], basename(job)))
}
