"""Measures, scores and writes the report."""
