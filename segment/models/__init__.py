"""The mixture, and one module for each way of fitting it."""
