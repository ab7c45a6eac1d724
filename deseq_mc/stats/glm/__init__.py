"""The negative binomial GLM: its linear algebra, its fit and the likelihood of its dispersion."""
