"""Rubrics, measurements, the score and its feedback."""
