"""Odd answers that the simulator has no fault for."""

import json
from contextlib import contextmanager


@contextmanager
def rewrite_answers(world, path, edit):
    """Let `edit` change the JSON body of each successful answer to a URL that contains `path`."""
    handle = world.amazon.handle

    def rewriting(method, url, *rest):
        response = handle(method, url, *rest)
        if path not in url or response.status != 200:
            return response
        body = response.json()
        edit(body)
        return response._replace(body=json.dumps(body).encode())

    world.amazon.handle = rewriting
    try:
        yield
    finally:
        world.amazon.handle = handle
