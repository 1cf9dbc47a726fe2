"""From a video to vehicles' tracks. It needs the `video` extra."""
