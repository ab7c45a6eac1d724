# Usage: Rscript tximport.R RAW_FOLDER OUT_FOLDER. Writes lengthScaledTPM counts for salmon and RSEM.
suppressPackageStartupMessages(library(tximport))
arguments <- commandArgs(trailingOnly = TRUE)
raw <- arguments[1]
save <- function(counts, name) write.csv(counts, file.path(arguments[2], paste0("tximport-", name, ".csv")))

files <- Sys.glob(file.path(raw, "salmon/*/quant.sf"))
names(files) <- basename(dirname(files))
tx2gene <- read.csv(file.path(raw, "salmon/tx2gene.csv"))
salmon <- tximport(files, "salmon", tx2gene = tx2gene, countsFromAbundance = "lengthScaledTPM", dropInfReps = TRUE)
save(salmon$counts, "salmon")
# A merged table of estimates and its lengths, as nf-core writes them. Without TPM, they give the abundance.
merged <- tximport(files, "salmon", tx2gene = tx2gene, dropInfReps = TRUE)
save(merged$counts, "merged-counts")
save(merged$length, "merged-length")
abundance <- merged$counts / merged$length
save(makeCountsFromAbundance(merged$counts, abundance, merged$length, "lengthScaledTPM"), "lengths")
salmon <- tximport(files, "salmon", txOut = TRUE, countsFromAbundance = "lengthScaledTPM", dropInfReps = TRUE)
save(salmon$counts, "transcripts")

# For RSEM's files of genes, tximport() ignores countsFromAbundance, so its scaling is called directly.
files <- Sys.glob(file.path(raw, "rsem/*.genes.results.gz"))
names(files) <- sub("[.].*", "", basename(files))
rsem <- tximport(files, "rsem", txIn = FALSE, txOut = FALSE)
save(makeCountsFromAbundance(rsem$counts, rsem$abundance, rsem$length, "lengthScaledTPM"), "rsem")
