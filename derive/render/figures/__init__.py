"""Plots and diagrams: one layout, as plain shapes, and a pen for each format."""
