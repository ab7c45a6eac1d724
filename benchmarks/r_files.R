# Save 50,000 simulated cells as Seurat and Bioconductor users do: Rscript r_files.R FOLDER
suppressMessages(library(Matrix))
setwd(commandArgs(TRUE)[1])
set.seed(0)
cells <- 50000L
genes <- 25000L
genes_a_cell <- 2000L
shares <- exp(rnorm(genes, 0, 2))
patterns <- replicate(500, sort(order(rexp(genes) / shares)[1:genes_a_cell]) - 1L)
counts <- new("dgCMatrix",
  i = as.vector(patterns[, sample(500, cells, TRUE)]), p = 0:cells * genes_a_cell,
  x = rep(rgeom(cells * genes_a_cell / 100, 0.5) + 1, 100), Dim = c(genes, cells),
  Dimnames = list(paste0("g", 1:genes), paste0("c", 1:cells))
)
about <- data.frame(donor = sample(20, cells, TRUE), cell_type = sample(10, cells, TRUE), row.names = colnames(counts))
logs <- counts
logs@x <- log1p(logs@x * rep(runif(cells, 1, 3), each = genes_a_cell))

# The lightest compression keeps this script short; reading takes as long at any level.
packed <- function(x, name) {
  file <- gzfile(name, "wb", compression = 1)
  saveRDS(x, file)
  close(file)
}
packed(SingleCellExperiment::SingleCellExperiment(list(counts = counts), colData = about), "counts-only.rds")
seurat <- SeuratObject::CreateSeuratObject(counts, meta.data = about)
packed(SeuratObject::SetAssayData(seurat, "data", new.data = logs), "seurat.rds")
