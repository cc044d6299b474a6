"""The conversation machine: events in, commands out. It has no I/O and no clock."""
