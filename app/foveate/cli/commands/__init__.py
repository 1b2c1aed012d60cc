"""One module per command, holding a function of the same name.

Heavy imports stay inside the functions, so that `foveate --help` is instant.
"""
