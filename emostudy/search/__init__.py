"""Search spaces and batch ask/tell optimizers."""
