"""Decides calls. A pure function of configuration, caller, run state and call; no I/O."""
