"""Options, progress, printing and exit status."""
