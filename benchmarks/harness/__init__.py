"""What benchmarks share: figures and their report, a server to measure, and timed loads."""

from benchmarks.harness.figures import Figure, Options, Skipped, WrongOutput, percentile

__all__ = ["Figure", "Options", "Skipped", "WrongOutput", "percentile"]
