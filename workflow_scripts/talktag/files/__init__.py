"""Reading the files that users hand us, and writing ours."""
