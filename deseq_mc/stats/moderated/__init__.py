"""The default test. docs/moderated-test.md gives it in formulas, and docs/constants.md its constants."""
