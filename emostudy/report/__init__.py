"""Statistics, tables, figures and pages, built from a study's folder alone."""
