# Write the R files that the tests read, from simulated counts, and what R itself says of them.
# Run `Rscript make.R` in this folder. It was run with R 4.2, DESeq2 1.38, edgeR 3.40 and SeuratObject 4.1.
suppressMessages({
  library(DESeq2)
  library(edgeR)
  library(Matrix)
})
set.seed(1)
tsv <- function(x, name) {
  file <- gzfile(paste0(name, ".tsv.gz"))
  write.table(x, file, sep = "\t", quote = FALSE, col.names = NA)
}
small <- function(x, name) saveRDS(x, paste0(name, ".rds"), compress = "xz")

# No factor has its levels in the order of the rows, or of the alphabet.
genes <- sprintf("g%03d", 1:200)
sheet <- data.frame(
  condition = factor(rep(c("high", "low", "none"), each = 4), c("none", "unused", "low", "high")),
  batch = factor(rep(c(1, 2), 6), c(2, 1)),
  dose = rep(c(4, 1, 0), each = 4),
  site = rep(c("Zürich", "Malmö"), each = 2, length.out = 12),
  fresh = rep(c(TRUE, FALSE, NA), 4),
  row.names = paste0("s", 1:12)
)
means <- exp(rnorm(200, 5, 1)) * 2^outer(rnorm(200) * (1:200 <= 40), sheet$dose / 2)
counts <- matrix(rnbinom(2400, mu = t(t(means) * runif(12, 0.6, 1.6)), size = 1 / (0.04 + 6 / means)), 200)
dimnames(counts) <- list(genes, rownames(sheet))
storage.mode(counts) <- "integer"
about <- data.frame(symbol = toupper(genes), entrez = 100000 * (1:200), row.names = genes)
lengths <- round(matrix(exp(rnorm(2400, 7, 0.15)), 200, dimnames = dimnames(counts)))
logs <- round(log2(counts + 1), 2)
tsv(counts, "counts")

# Counts and sheets.
saveRDS(counts, "matrix.rds")
saveRDS(counts, "matrix-bzip2.rds", compress = "bzip2")
saveRDS(counts, "matrix-plain.rds", compress = FALSE, version = 2)
save(counts, file = "matrix-ascii.rda", ascii = TRUE, compress = TRUE)
small(as.data.frame(counts), "frame")
small(tibble::as_tibble(counts, rownames = "gene_id"), "tibble")
for (form in c("Csparse", "Rsparse", "Tsparse")) small(as(counts, paste0(form, "Matrix")), tolower(form))
small(sheet, "sheet")
small(DGEList(counts, group = sheet$condition, samples = sheet[-1], genes = about), "dgelist")
small(ExpressionSet(counts, AnnotatedDataFrame(sheet), AnnotatedDataFrame(about)), "eset")
se <- SummarizedExperiment(list(logs = logs, reads = counts), colData = sheet, rowData = about)
se$site <- Rle(se$site)
small(se, "se")
assay(se, "spliced") <- counts %/% 2L
small(se, "se-two-assays")
exons <- split(GRanges("chr1", IRanges(1:400, width = 9)), rep(genes, 2))
mcols(exons) <- about
ranged <- SummarizedExperiment(list(counts), rowRanges = exons, colData = sheet)
ranged@assays <- suppressWarnings(new("ShallowSimpleListAssays", data = SimpleList(unname(counts))))
small(ranged, "se-before-2019")

# A workspace, with things beside the counts that must be passed over and never run.
delayedAssign("trap", file.create("was-run"))
helper <- compiler::cmpfun(function(x, ...) for (i in x) if (i > 1) print(structure(i, class = "a")))
odds <- list(as.raw(1:5), 1i, as.environment("package:stats"), .BaseNamespaceEnv, sum, 1:1e9, y ~ x)
long <- as.pairlist(as.list(1:3000))
save(counts, logs, sheet, trap, helper, odds, long, file = "workspace.RData", eval.promises = FALSE)
halves <- counts %/% 2L
other <- sheet[1:6, ]
save(counts, halves, sheet, other, file = "several.rda", compress = "xz")
small(list(counts = counts, samples = sheet), "list")

# What cannot be read.
setClass("Homemade", representation(values = "matrix"))
small(new("Homemade", values = counts[1:3, ]), "unknown")
setClass("HDF5ArraySeed", contains = "Array", representation(filepath = "character", dim = "integer"))
on_disk <- DelayedArray::DelayedArray(counts)
on_disk@seed <- new("HDF5ArraySeed", filepath = "assays.h5", dim = dim(counts))
se@assays@data <- SimpleList(counts = on_disk)
small(se, "on-disk")

# DESeq2's objects, and what results() gives for each.
answer <- function(dds, name, ...) {
  fitted <- DESeq(dds, quiet = TRUE, ...)
  small(if (name %in% c("dds", "dds-lrt")) fitted else dds, name)
  tsv(signif(as.data.frame(results(fitted)), 7), name)
}
dataset <- function(design, rows = 1:12) {
  environment(design) <- globalenv()
  suppressMessages(DESeqDataSetFromMatrix(counts[, rows], droplevels(sheet[rows, ]), design, rowData = about))
}
answer(dataset(~ batch + condition), "dds")
answer(dataset(~ batch + condition), "dds-lrt", test = "LRT", reduced = ~condition, fitType = "mean")
answer(dataset(~ batch * condition, 5:12), "dds-interaction")
answer(dataset(~ batch + dose), "dds-slope")
dds <- dataset(~condition)
sizeFactors(dds) <- seq(0.7, 1.4, length.out = 12)
answer(dds, "dds-size-factors")
dds <- dataset(~condition)
normalizationFactors(dds) <- lengths / 1000
answer(dds, "dds-factors")
estimates <- counts + 0.25
txi <- list(abundance = round(estimates / lengths, 2), counts = estimates, length = lengths, countsFromAbundance = "no")
small(txi, "tximport")
answer(suppressMessages(DESeqDataSetFromTximport(txi, droplevels(sheet), ~condition)), "dds-lengths")
small(SummarizedExperiment(txi[1:3], colData = sheet, metadata = txi[4]), "tximeta")
y <- DGEList(counts, group = sheet$condition)
y$offset <- log(lengths)
small(y, "dgelist-offset")
assay(dds, "weights") <- counts * 0 + 0.5
small(dds, "dds-weights")
small(dataset(~ batch + log(dose + 1)), "dds-function")
small(dataset(model.matrix(~dose, sheet)), "dds-model-matrix")

# Cells.
source("cells.R")
small(reads, "cells-sparse")
small(cells, "cells-table")
sce <- SingleCellExperiment::SingleCellExperiment(list(counts = reads, logcounts = log1p(reads)), colData = cells)
rowData(sce)$Symbol <- toupper(rownames(reads))
SingleCellExperiment::altExp(sce, "ADT") <- SummarizedExperiment(list(counts = tags))
small(sce, "sce")
seurat <- SeuratObject::CreateSeuratObject(reads, meta.data = cells)
seurat <- SeuratObject::SetAssayData(seurat, "data", log1p(reads))
seurat[["ADT"]] <- SeuratObject::CreateAssayObject(tags)
seurat[["integrated"]] <- SeuratObject::CreateAssayObject(data = log1p(reads))
SeuratObject::DefaultAssay(seurat) <- "integrated"
small(seurat, "seurat4")
tsv(t(rowsum(t(as.matrix(reads)), paste(cells$donor, cells$stim, sep = "_"))), "cells-sums")
