"""Teeth and caries on radiographs, for teaching and research."""
