import pytest

pytest.register_assert_rewrite(
    *(f"tests.docs.{name}" for name in ("developers", "operators", "reviewers", "page", "words"))
)
