"""Runs in the cell, which has the call's token but no database and no password."""

import os
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def query(sql: str) -> str:
    headers = {"Authorization": f"Bearer {os.environ['GATECELL_TOKEN']}"}
    try:
        with urlopen(Request("http://sql.example.com:8642/query", sql.encode(), headers)) as answer:
            return answer.read().decode()
    except HTTPError as error:
        sys.exit(error.read().decode())
