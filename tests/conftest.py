import os
import tempfile

from tests.services.postgres import database, postgres  # noqa: F401
from tests.services.s3 import bucket, s3  # noqa: F401

# So that no command finds the personal server or config of whoever runs the tests.
_HOME = tempfile.TemporaryDirectory(prefix="gc-home-")
os.environ["XDG_STATE_HOME"] = os.environ["XDG_CONFIG_HOME"] = _HOME.name
