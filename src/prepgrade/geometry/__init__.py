"""Plane geometry of outlines and cusps. Every function works in any length unit."""
