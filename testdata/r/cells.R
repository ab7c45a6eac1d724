# The simulated cells of make.R and make_seurat5.R.
set.seed(2)
cells <- data.frame(
  donor = sample(c("d1", "d2", "d3"), 120, replace = TRUE),
  stim = factor(sample(c("rest", "active"), 120, replace = TRUE), c("rest", "active")),
  row.names = sprintf("c%03d-1", 1:120)
)
cells$status <- factor(ifelse(cells$donor == "d1", "ill", "well"), c("well", "ill"))
sparse <- function(names, mean) {
  values <- matrix(rpois(120 * length(names), mean), length(names), dimnames = list(names, rownames(cells)))
  Matrix::Matrix(values, sparse = TRUE)
}
reads <- sparse(paste0("g", 1:20), 0.7)
reads["g3", cells$donor == "d2"] <- 0
tags <- sparse(c("CD3", "CD4"), 50)
