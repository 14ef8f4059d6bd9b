"""`make test-deploy` and `make test-cluster` name these folders; a plain run leaves them out."""

collect_ignore = ["cluster", "host"]
