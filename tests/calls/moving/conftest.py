from tests.workspace.places import place  # noqa: F401
