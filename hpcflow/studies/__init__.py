"""The jobs that join flows, the farm, sampling and reports, and their settings."""
