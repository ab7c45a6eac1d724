"""The sample sheet, the formula, its model matrix, and the hypotheses that can be asked of them."""
