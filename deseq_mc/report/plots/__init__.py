"""Files of figures, drawn with matplotlib."""
