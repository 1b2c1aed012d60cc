"""Reruns the experiments of the papers that Foveate builds on."""
