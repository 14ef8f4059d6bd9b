"""Read-only statements for people who look around: searches, lists and counts.

However large the store, a function reads a bounded stretch of one index and says where it
stopped, since on SQLite it runs on the event loop, between calls.
"""
