"""From raw frames and uploaded detections to traffic figures."""
