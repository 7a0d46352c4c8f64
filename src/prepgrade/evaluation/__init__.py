"""Labelled photos, and how well the networks and the scores agree with people."""
