"""The gRPC and HTTP front doors. They authenticate and translate; `calls` does the work."""
