"""From images, point clouds and detections to traffic figures."""
