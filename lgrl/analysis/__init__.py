"""Tools for inspecting one trained agent."""
