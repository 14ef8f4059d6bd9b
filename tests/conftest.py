from tests.services.postgres import database, postgres  # noqa: F401
from tests.services.s3 import bucket, s3  # noqa: F401
