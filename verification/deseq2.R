# DESeq2's answers for one analysis.
# Usage: Rscript deseq2.R COUNTS SHEET DESIGN REDUCED FIT FACTOR NUMERATOR DENOMINATOR NUMERIC OUT
suppressMessages(library(DESeq2))
given <- as.list(commandArgs(trailingOnly = TRUE))
names(given) <- c("counts", "sheet", "design", "reduced", "fit", "factor", "numerator", "denominator", "numeric", "out")

sheet <- read.delim(given$sheet, row.names = 1, colClasses = "character", check.names = FALSE)
for (name in names(sheet)) {
  sheet[[name]] <- if (name == given$numeric) as.numeric(sheet[[name]]) else factor(sheet[[name]], unique(sheet[[name]]))
}
counts <- as.matrix(read.delim(given$counts, row.names = 1, check.names = FALSE, quote = ""))[, rownames(sheet)]
data <- DESeqDataSetFromMatrix(counts, sheet, as.formula(given$design))

wald <- DESeq(data, fitType = given$fit, quiet = TRUE)
pair <- results(wald, contrast = c(given$factor, given$numerator, given$denominator), alpha = 0.05)
last <- results(wald, name = tail(resultsNames(wald), 1), alpha = 0.05)
if (any(wald$replaceable)) {
  lrt <- DESeq(data, test = "LRT", reduced = as.formula(given$reduced), fitType = given$fit, quiet = TRUE)
  # Before any outlier is replaced, as the `dispersion` step reports them.
  first <- estimateDispersions(estimateSizeFactors(data), fitType = given$fit, quiet = TRUE)
} else { # The dispersions are the slow part, and would come out the same.
  lrt <- nbinomLRT(wald, reduced = as.formula(given$reduced), quiet = TRUE)
  first <- wald
}
multi <- results(lrt, alpha = 0.05)

genes <- data.frame(
  gene = rownames(counts), mcols(first)[c("dispGeneEst", "dispFit", "dispersion")],
  pair = as.data.frame(pair), last = as.data.frame(last), lrt = as.data.frame(multi)[c("stat", "pvalue", "padj")]
)
write.table(genes, paste0(given$out, ".genes.tsv"), sep = "\t", quote = FALSE, row.names = FALSE)
trend <- dispersionFunction(first)
shared <- c(priorVariance = attr(trend, "dispPriorVar"), residualVariance = attr(trend, "varLogDispEsts"), sizeFactors(first))
write.table(shared, paste0(given$out, ".shared.tsv"), sep = "\t", quote = FALSE, col.names = FALSE)
