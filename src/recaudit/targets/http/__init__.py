"""A recommender behind an HTTP endpoint, described by a target file."""
