"""Cutting work into tasks, running them and keeping the best rows. No statistics."""
