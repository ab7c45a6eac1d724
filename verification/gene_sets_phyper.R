# The hypergeometric p-value of each set with 10 to 500 tested genes.
# Usage: Rscript gene_sets_phyper.R RESULTS_CSV GMT OUTPUT
arguments <- commandArgs(trailingOnly = TRUE)
tested <- subset(read.csv(arguments[1]), !is.na(padj))
lines <- strsplit(readLines(arguments[2]), "\t")
genes <- lapply(lines, `[`, -(1:2))
is_hit <- split(tested$padj[match(unlist(genes), tested$gene)] < 0.05, rep(sapply(lines, `[`, 1), lengths(genes)))
size <- sapply(is_hit, function(x) sum(!is.na(x)))
hits <- sum(tested$padj < 0.05)
pvalue <- phyper(sapply(is_hit, sum, na.rm = TRUE) - 1, hits, nrow(tested) - hits, size, lower.tail = FALSE)
write.csv(data.frame(pvalue)[size >= 10 & size <= 500, , drop = FALSE], arguments[3])
