"""Finds the endpoints that an event could go to, reading only the groups that could match."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hookyard.domain import ids
from hookyard.domain.endpoints import Endpoint
from hookyard.domain.events import Event
from hookyard.domain.parallel import chunks
from hookyard.domain.routing import is_routed
from hookyard.gateway import Gateway

# A crash between an endpoint's write and its group's stamp hides the change for no longer than this.
_MAX_AGE_SECONDS = 30
_CACHED_GROUPS = 5000

Routed = tuple[Event, list[Endpoint]]


class _Group(NamedTuple):
    stamp: str
    read_at: float
    endpoints: list[Endpoint]


def routes(gateway: Gateway, events: Sequence[Event]) -> list[list[Endpoint]]:
    """For each event, its endpoints before filters. One saved before this call always counts."""
    cache, now = gateway.kept(_cache), gateway.clock.now()
    groups = [_groups(event) for event in events]
    stamps = gateway.store.endpoints.stamps(group for names in groups for group in names)
    if len(cache) > _CACHED_GROUPS:
        cache.clear()

    def members(group: str) -> list[Endpoint]:
        stamp, cached = stamps[group], cache.get(group)
        if stamp is None:
            return []
        if cached is None or cached.stamp != stamp or now - cached.read_at > _MAX_AGE_SECONDS:
            cached = cache[group] = _Group(stamp, now, gateway.store.endpoints.of_group(group))
        return cached.endpoints

    endpoints = {group: members(group) for group in stamps}
    return [
        [endpoint for group in names for endpoint in endpoints[group] if is_routed(event, endpoint)]
        for event, names in zip(events, groups, strict=True)
    ]


def routes_in_steps(gateway: Gateway, events: Sequence[Event], *, deliveries: int) -> Iterator[list[Routed]]:
    """In order. A step is one event, or as many as can have no more than this number of deliveries together."""
    endpoints = routes(gateway, events)
    widest = max(map(len, endpoints), default=0) or 1
    return chunks(zip(events, endpoints, strict=True), max(1, deliveries // widest))


def _groups(event: Event) -> list[str]:
    subjects = [None] if event.subject is None else [None, event.subject]
    return [ids.group(event.account_id, subject) for subject in subjects]


def _cache(_: Gateway) -> dict[str, _Group]:
    return {}
