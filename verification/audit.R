# Replace each file (a row of groups, a row of batches, then counts) by the counts that ComBat-seq makes of it.
suppressMessages(library(sva))
for (path in commandArgs(trailingOnly = TRUE)) {
  rows <- as.matrix(read.delim(path, header = FALSE))
  rownames(rows) <- seq_len(nrow(rows))
  capture.output(corrected <- ComBat_seq(rows[-(1:2), ], batch = rows[2, ], group = rows[1, ]))
  write.table(corrected, path, sep = "\t", row.names = FALSE, col.names = FALSE)
}
