"""Outcomes, parameters, errors and atomic writes."""
