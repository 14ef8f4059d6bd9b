"""Call tokens: `issuer` mints and checks them with the signing keys of `keyring`."""

from gatecell.credentials.tokens.issuer import InvalidToken, Issuer
from gatecell.credentials.tokens.keyring import JWKS_MAX_AGE

__all__ = ["JWKS_MAX_AGE", "InvalidToken", "Issuer"]
