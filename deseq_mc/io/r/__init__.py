"""R's own files, `.rds`, `.rda` and `.RData`, read as data. Nothing in them is run."""
