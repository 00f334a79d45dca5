"""Drives sessions with simulated or recorded responses."""
