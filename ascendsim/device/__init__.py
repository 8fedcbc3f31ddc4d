"""The simulated machine: memories, pipes and cores. A launch leaves an inert `Trace`."""
