"""Geometry, projectors and classical reconstruction."""
