"""Cohorts: a manifest of scans or video pairs, run on local processes or a Dask cluster."""
