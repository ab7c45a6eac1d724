"""The moderated test with a random intercept: negative binomial counts, and a normal level a subject."""
