"""Networks that read face images, and the training loop that they share."""
