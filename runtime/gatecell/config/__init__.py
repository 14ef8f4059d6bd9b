"""The operator's file, as frozen models, and the loader that points at its mistakes."""
