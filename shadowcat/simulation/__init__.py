"""Drives sessions with simulated or recorded responses."""

from shadowcat.simulation.run import Simulation, simulate

__all__ = ["Simulation", "simulate"]
