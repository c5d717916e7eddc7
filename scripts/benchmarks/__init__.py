"""The sections of the benchmark; each has ``run(data)``."""
