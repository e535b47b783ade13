"""Making the engine take a route that it would not choose."""

import contextlib

from roipool_native._pooling import _jobs

ROUTES = _jobs.routes()


@contextlib.contextmanager
def forced(route):
    """Give `route` every box that it can take. The set that this yields then has those that ran."""
    ran = set()
    _jobs.force_route(route)
    try:
        yield ran
    finally:
        ran.update(_jobs.force_route(None))
