"""What a plugin's tests may import besides `gamma_framework.api`."""

from gamma_framework.testing.snippets import Snippet, check_examples, mutations, prove

__all__ = ["Snippet", "check_examples", "mutations", "prove"]
