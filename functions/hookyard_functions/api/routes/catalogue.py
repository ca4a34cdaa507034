"""Every route of the API."""

from hookyard_functions.api.routes import accounts, endpoints, events, publishing, service, sources

ROUTES = tuple(route for part in (sources, endpoints, publishing, events, accounts, service) for route in part.ROUTES)
