"""Finite elements for Boussinesq flow: meshes, operators, time stepping, steady states and eigenvalues."""
