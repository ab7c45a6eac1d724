"""What a study like the pilot would find, by simulation."""
