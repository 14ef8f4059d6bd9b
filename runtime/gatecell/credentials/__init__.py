"""Proof of identity: API keys, call tokens, and the secrets that the broker adds."""
