"""Schedules, loops and solvers that methods are built from."""
