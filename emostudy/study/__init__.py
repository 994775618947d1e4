"""The study file: its schema, its grammar and its expansion into arms."""
