# Write the files that need newer packages than make.R. It was run with R 4.5 and SeuratObject 5.4.
library(SeuratObject)
source("cells.R")
seurat <- CreateSeuratObject(reads, meta.data = cells)
LayerData(seurat, "data") <- log1p(reads)
seurat[["ADT"]] <- CreateAssay5Object(tags)
saveRDS(seurat, "seurat5.rds", compress = "xz")

# Merged objects keep a layer for each part, with only that part's cells and genes. d2 lacks g3.
parts <- lapply(split(rownames(cells), cells$donor), function(names) {
  CreateSeuratObject(reads[, names], meta.data = cells[names, ], min.cells = 1)
})
saveRDS(merge(parts[[2]], parts[-2]), "seurat5-merged.rds", compress = "xz")

# The cells of these layers lie among each other.
seurat[["RNA"]] <- split(seurat[["RNA"]], seurat$stim)
save(seurat, file = "seurat5-split.rda", compress = "xz")

# A stand-in for a layer of BPCells, which only names a folder.
on_disk <- setClass("MatrixDir", representation(dir = "character"))(dir = "counts")
attr(attr(on_disk, "class"), "package") <- "BPCells"
attr(seurat@assays$RNA, "layers")$counts.rest <- on_disk
saveRDS(seurat, "seurat5-on-disk.rds", compress = "xz")
