"""Checks for your own test suite."""

from recaudit.testing.gate import assert_passes

__all__ = ["assert_passes"]
