"""Curves and tables that compare runs, from only their configs, metrics and summaries."""
