"""Ray, the run loop, the store and MLflow."""
