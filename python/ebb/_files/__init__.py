"""Programs in files, for the command `ebb`."""
