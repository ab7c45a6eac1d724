"""The likelihood-ratio test, averaged over what is known of each gene's dispersion."""
