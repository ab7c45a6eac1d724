"""The numbers behind figures, for `plot`, the page and the exports alike."""
