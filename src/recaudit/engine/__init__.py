"""One audit, from inputs in memory to a report. ``run.audit`` is the way in."""
