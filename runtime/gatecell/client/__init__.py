"""The Python clients. They import no part of the server.

`requests` says once what each method sends and returns; `blocking` and `aio` only carry it.
"""
