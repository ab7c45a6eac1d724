"""All that exists to give the numbers of R's DESeq2."""
