"""Secrets, which stay in the server: `vault` holds them and `oauth2` mints those that expire."""

from gatecell.credentials.secrets.oauth2 import SecretUnavailable
from gatecell.credentials.secrets.vault import Credential, Vault, read

__all__ = ["Credential", "SecretUnavailable", "Vault", "read"]
