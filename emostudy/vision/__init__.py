"""Image steps and features: pure functions of one image."""
