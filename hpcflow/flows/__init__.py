"""Flows: each maps named parameter values to an outcome. Describing one loads no solver."""
