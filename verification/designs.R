# Weighted sums and splines on the fission yeast time course, by DESeq2 and edgeR.
# Arguments: counts, sample sheet, output table.
suppressMessages({library(DESeq2); library(edgeR); library(splines)})
paths <- commandArgs(TRUE)
counts <- as.matrix(read.delim(paths[1], row.names = 1, check.names = FALSE))
sheet <- read.delim(paths[2])
sheet$strain <- factor(sheet$strain, unique(sheet$strain))
factors <- estimateSizeFactorsForMatrix(counts)

# `weights` is one contrast, and `kept` the columns of the null model.
answers <- function(design, weights, kept) {
  fit <- DESeqDataSetFromMatrix(counts, sheet, ~1)
  wald <- DESeq(fit, full = design, quiet = TRUE)
  joint <- nbinomLRT(wald, full = design, reduced = kept, quiet = TRUE)
  signed <- results(wald, contrast = weights)
  edger <- glmFit(counts, design, dispersions(wald), offset = log(factors), prior.count = 0)
  data.frame(
    change = signed$log2FoldChange, error = signed$lfcSE, stat = results(joint)$stat,
    edger = glmLRT(edger, contrast = weights)$table$logFC
  )
}

# Columns: intercept, strain, then 15, 30, 60, 120 and 180 minutes.
levels <- model.matrix(~ strain + factor(minute), sheet)
early <- c(0, 0, 1 / 2, 1 / 2, -1 / 3, -1 / 3, -1 / 3)
late <- c(0, 0, 0, 0, 0, -1, 1)
free <- qr.Q(qr(cbind(early, late)), complete = TRUE)[, -(1:2)]
sums <- answers(levels, early, model.matrix(~ 0 + I(levels %*% free)))

basis <- ns(sheet$minute, df = 3)
curve <- model.matrix(~ strain * basis, sheet)
step <- drop(predict(basis, 45) - predict(basis, 10))
curves <- answers(curve, c(0, 0, step, step), model.matrix(~ strain + basis, sheet))

write.table(data.frame(compare = sums, spline = curves), paths[3], sep = "\t", quote = FALSE, row.names = FALSE)
