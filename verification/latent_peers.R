# Adjusted p-values of edgeR's robust quasi-likelihood test with sva's surrogate variables in the design.
# Usage and files are those of error_rate_peers.R. Where sva finds no variable, or fails, edgeR runs alone.
suppressPackageStartupMessages({
  library(edgeR)
  library(sva)
})

folders <- commandArgs(trailingOnly = TRUE)
for (job in list.dirs(folders[1], recursive = FALSE)) {
  sheet <- read.delim(file.path(job, "samples.tsv"), colClasses = "factor")
  counts <- matrix(scan(file.path(job, "counts.tsv"), quiet = TRUE), ncol = nrow(sheet), byrow = TRUE)
  design <- model.matrix(reformulate(names(sheet)), sheet)
  tested <- grep("^condition", colnames(design))
  kept <- filterByExpr(counts, group = sheet$condition)
  y <- calcNormFactors(DGEList(counts[kept, ]))
  normalized <- cpm(y) * mean(y$samples$lib.size) / 1e6
  set.seed(1)
  found <- tryCatch(svaseq(normalized, design, design[, -tested, drop = FALSE]), error = function(e) list(n.sv = 0))
  if (found$n.sv > 0) design <- cbind(design, found$sv)
  test <- glmQLFTest(glmQLFit(estimateDisp(y, design, tagwise = FALSE), design, robust = TRUE), coef = tested)
  partial <- file.path(job, "padj")
  write(replace(rep(NaN, nrow(counts)), kept, p.adjust(test$table$PValue, "BH")), partial, ncolumns = 1)
  file.rename(partial, file.path(folders[2], basename(job)))
}
