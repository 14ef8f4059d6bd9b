"""gatecell: a gate decides each tool call, and a fresh container runs it."""
