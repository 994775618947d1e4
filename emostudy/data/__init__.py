"""Readers, the demo faces, splits and the audit of copies."""
