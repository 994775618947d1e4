"""What a run optimises: a pipeline on data, or a function."""
