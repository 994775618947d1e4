"""Fair, fast method-comparison studies for facial emotion recognition."""
