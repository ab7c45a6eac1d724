# Adjusted p-values of edgeR's robust quasi-likelihood test, by its usual workflow.
# Usage: Rscript error_rate_peers.R JOBS CACHE. Each folder in JOBS holds counts.tsv and samples.tsv, and gets a file
# of its name in CACHE. The design is the sum of the sheet's columns, and `condition` is tested.
suppressPackageStartupMessages(library(edgeR))

folders <- commandArgs(trailingOnly = TRUE)
for (job in list.dirs(folders[1], recursive = FALSE)) {
  sheet <- read.delim(file.path(job, "samples.tsv"), colClasses = "factor")
  counts <- matrix(scan(file.path(job, "counts.tsv"), quiet = TRUE), ncol = nrow(sheet), byrow = TRUE)
  design <- model.matrix(reformulate(names(sheet)), sheet)
  kept <- filterByExpr(counts, group = sheet$condition)
  y <- estimateDisp(calcNormFactors(DGEList(counts[kept, ])), design, tagwise = FALSE)
  test <- glmQLFTest(glmQLFit(y, design, robust = TRUE), coef = grep("^condition", colnames(design)))
  partial <- file.path(job, "padj")
  write(replace(rep(NaN, nrow(counts)), kept, p.adjust(test$table$PValue, "BH")), partial, ncolumns = 1)
  file.rename(partial, file.path(folders[2], basename(job)))
}
