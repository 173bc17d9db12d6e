"""Plots, animations and source listings. These modules are imported lazily, on first use."""
