# Adjusted p-values of voom with duplicateCorrelation, and of lmerTest on the log-CPM of the first genes.
# Usage: Rscript repeated_measures.R JOBS CACHE, as error_rate_peers.R. The sheet's first column is `subject`,
# the fixed effects are the others, and the last is tested.
suppressPackageStartupMessages({
  library(edgeR)
  library(lmerTest)
})
FITTED_ALONE <- 250

folders <- commandArgs(trailingOnly = TRUE)
for (job in list.dirs(folders[1], recursive = FALSE)) {
  sheet <- read.delim(file.path(job, "samples.tsv"), colClasses = "factor")
  counts <- matrix(scan(file.path(job, "counts.tsv"), quiet = TRUE), ncol = nrow(sheet), byrow = TRUE)
  fixed <- names(sheet)[-1]
  design <- model.matrix(reformulate(fixed), sheet)
  kept <- which(filterByExpr(counts, group = sheet$condition))
  y <- calcNormFactors(DGEList(counts[kept, ]))
  padj <- matrix(NaN, nrow(counts), 2)

  logs <- voom(y, design)
  correlation <- duplicateCorrelation(logs, design, block = sheet$subject)$consensus.correlation
  fit <- eBayes(lmFit(logs, design, block = sheet$subject, correlation = correlation))
  tested <- which(attr(design, "assign") == length(fixed))
  padj[kept, 1] <- topTable(fit, coef = tested, number = Inf, sort.by = "none")$adj.P.Val

  first <- which(kept <= FITTED_ALONE)
  pvalues <- apply(logs$E[first, ], 1, function(level) {
    model <- suppressMessages(lmer(reformulate(c(fixed, "(1|subject)"), "level"), cbind(sheet, level)))
    anova(model)[length(fixed), "Pr(>F)"]
  })
  padj[kept[first], 2] <- p.adjust(pvalues, "BH")

  partial <- file.path(job, "padj")
  write.table(padj, partial, row.names = FALSE, col.names = FALSE, na = "nan")
  file.rename(partial, file.path(folders[2], basename(job)))
}
