"""From a scan to an Observation."""
