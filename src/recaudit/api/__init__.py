"""The public functions that work on a user's own files, frames and targets."""
