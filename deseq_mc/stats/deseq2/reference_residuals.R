# Writes reference_residuals.tsv.gz: histograms of ln(χ²/df) + N(0, variance), from R's generator.
# A row for each df from 1 to 3 and each of 200 variances; a column for each half unit from -10 to 10.
rows <- list()
for (df in 1:3) {
  set.seed(2)
  for (variance in seq(0, 8, length.out = 200)) {
    draws <- log(rchisq(1e4, df) / df) + rnorm(1e4, sd = sqrt(variance))
    rows <- c(rows, list(table(cut(draws, seq(-10, 10, by = 0.5)))))
  }
}
write.table(do.call(rbind, rows), gzfile("reference_residuals.tsv.gz"), sep = "\t", row.names = FALSE, col.names = FALSE)
