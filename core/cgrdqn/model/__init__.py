"""The sensing model: settings, and the equations as pure functions."""
