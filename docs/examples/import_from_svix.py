"""Copies each Svix application's endpoints into Hookyard, with their secrets. Running it again adds only new ones."""

import os
import sys
from functools import partial

from svix.api import ApplicationListOptions, EndpointListOptions, Svix

from hookyard.sdk.client import Client
from hookyard.sdk.errors import Conflict, Invalid


def everything(list_page, options):
    page = list_page(options())
    yield from page.data
    while not page.done:
        page = list_page(options(iterator=page.iterator))
        yield from page.data


def copy_endpoints(svix, hookyard):
    """Returns how many Hookyard refused."""
    refused = 0
    for app in everything(svix.application.list, ApplicationListOptions):
        for endpoint in everything(partial(svix.endpoint.list, app.id), EndpointListOptions):
            headers = svix.endpoint.get_headers(app.id, endpoint.id)
            # Without its channels it would get more than it did, and Svix does not give out sensitive headers.
            needs_a_look = bool(endpoint.channels or headers.sensitive)
            fields = {
                "subject": app.uid or app.id,
                "name": endpoint.uid or endpoint.id,
                "description": endpoint.description,
                "url": endpoint.url,
                "event_types": endpoint.event_types,
                "headers": headers.headers,
                "signature": "svix",
                "secret": "whsec_" + svix.endpoint.get_secret(app.id, endpoint.id).key.removeprefix("whsec_"),
                "rate_limit_per_second": endpoint.throttle_rate or None,
                "status": "disabled" if endpoint.disabled or needs_a_look else "active",
            }
            try:
                print(hookyard.request("POST", "endpoints", fields)["id"], fields["name"], fields["status"])
            except (Conflict, Invalid) as error:
                if error.code != "name_taken":
                    refused += 1
                    print(f"Not copied: {fields['name']} of {fields['subject']}. {error.detail}", file=sys.stderr)
    return refused


if __name__ == "__main__":
    sys.exit(1 if copy_endpoints(Svix(os.environ["SVIX_AUTH_TOKEN"]), Client()) else 0)
