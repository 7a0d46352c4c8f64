"""From an Observation to measurements, alone and against a master or the unprepared tooth."""
