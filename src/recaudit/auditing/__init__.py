"""Scores plus labels: the only package that knows who is a member."""
