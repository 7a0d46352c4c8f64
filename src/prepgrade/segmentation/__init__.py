"""From a photo to an Observation."""
