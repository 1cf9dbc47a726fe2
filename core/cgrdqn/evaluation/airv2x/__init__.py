"""Replays AirV2X scenes through the detectors and fusion."""
