# A peer's whole job, from counts.tsv to an adjusted TSV: the second condition against the first.
# Usage: Rscript peers.R deseq2|voom|blocked DESIGN. `blocked` is voom with duplicateCorrelation by `subject`.
given <- commandArgs(trailingOnly = TRUE)
counts <- as.matrix(read.delim("counts.tsv", row.names = 1, check.names = FALSE, quote = ""))
sheet <- read.delim("samples.tsv", row.names = 1, colClasses = "character")
# Columns of decimal numbers are measurements, and all others categories.
sheet[] <- lapply(sheet, function(column) {
  if (all(grepl("^-?[0-9]+\\.[0-9]+$", column))) as.numeric(column) else factor(column, unique(column))
})
counts <- counts[, rownames(sheet)]
design <- as.formula(given[2])

if (given[1] == "deseq2") {
  suppressMessages(library(DESeq2))
  data <- DESeq(DESeqDataSetFromMatrix(counts, sheet, design), quiet = TRUE)
  table <- results(data, contrast = c("condition", levels(sheet$condition)[2:1]))
} else {
  suppressMessages(library(edgeR))
  matrix <- model.matrix(design, sheet)
  data <- DGEList(counts)
  data <- calcNormFactors(data[filterByExpr(data, matrix), , keep.lib.sizes = FALSE])
  logs <- voom(data, matrix)
  fit <- eBayes(if (given[1] == "voom") lmFit(logs, matrix) else {
    correlation <- duplicateCorrelation(logs, matrix, block = sheet$subject)$consensus.correlation
    lmFit(logs, matrix, block = sheet$subject, correlation = correlation)
  })
  table <- topTable(fit, coef = grep("^condition", colnames(matrix))[1], number = Inf, sort.by = "none")
}
write.table(table, "peer.tsv", sep = "\t", quote = FALSE)
