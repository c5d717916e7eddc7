"""The runner: a source goes through a model to its outputs, for one image or for many."""
