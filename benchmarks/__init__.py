"""Timings: ``make bench`` and ``make bench-genome``."""
