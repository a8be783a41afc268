"""Measures listwatch beside the Go stack. docs/performance.md gives the method."""
