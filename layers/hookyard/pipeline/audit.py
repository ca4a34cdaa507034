"""Follows the event index a few minutes behind, and catches whatever the stream or the queue dropped."""

from collections.abc import Iterator
from itertools import chain

from hookyard.domain import ids
from hookyard.domain.accounts import Account
from hookyard.domain.clock import MINUTE
from hookyard.domain.deliveries import Delivery
from hookyard.domain.parallel import chunks
from hookyard.gateway import Gateway, log
from hookyard.pipeline.fanout import fan_out
from hookyard.pipeline.ledger import Ledger
from hookyard.pipeline.routes import Routed, routes_in_steps
from hookyard.store.deliveries import Standing
from hookyard.store.positions import Span, position

# Longer than ingest, the index and a prompt fanout take together.
AUDIT_LAG = 5 * MINUTE
_EVENTS_READ = 1600
# What one step holds in memory, and all that is done over again if the function is cut short.
_STEP_DELIVERIES = 1600


def audit(gateway: Gateway, account: Account, *, deadline: float) -> None:
    """Moves the account's watermark on. All before it is fanned out, and has ended or is in the due index."""
    marks, until = gateway.store.marks, gateway.clock.now() - AUDIT_LAG
    for step in _since_watermark(gateway, account, until):
        _check(gateway, step)
        last, _ = step[-1]
        marks.set(_mark(account), position(last.received_at, last.id))
        if gateway.clock.now() > deadline:
            return


def audit_to_the_present(gateway: Gateway, account: Account) -> None:
    for step in _since_watermark(gateway, account, None):
        _check(gateway, step)


def _mark(account: Account) -> str:
    return f"audit#{account.id}"


def _since_watermark(gateway: Gateway, account: Account, until: float | None) -> Iterator[list[Routed]]:
    span = Span(until=until, cursor=gateway.store.marks.get(_mark(account)), oldest_first=True)
    for outlines in chunks(gateway.store.events.outlines(account.id, span, _EVENTS_READ), _EVENTS_READ):
        yield from routes_in_steps(gateway, outlines, deliveries=_STEP_DELIVERIES)


def _check(gateway: Gateway, step: list[Routed]) -> None:
    store = gateway.store
    doubtful = _doubtful(gateway, step)
    fanouts = gateway.parallel.map(store.deliveries.of_event, doubtful)
    incomplete = [id for id, fanout in zip(doubtful, fanouts, strict=True) if not fanout.is_complete]
    deliveries = [delivery for fanout in fanouts for delivery in fanout.deliveries]
    if events := list(store.events.get_many(incomplete).values()):
        log.warning("finishing fanouts that the stream did not", extra={"events": len(events)})
        fan_out(gateway, events)
    with Ledger(gateway) as ledger:

        def watch(delivery: Delivery) -> Delivery:
            return delivery.but(wake_at=gateway.clock.now()) if _is_unwatched(delivery) else delivery

        gateway.parallel.map(lambda delivery: ledger.change(delivery, watch), filter(_is_unwatched, deliveries))


def _doubtful(gateway: Gateway, step: list[Routed]) -> list[str]:
    """Routing again predicts each event's deliveries, so that batched reads clear nearly all events."""
    deliveries = gateway.store.deliveries
    expected = {event.id: [ids.delivery_id(event.id, endpoint.id) for endpoint in to] for event, to in step}
    standings = deliveries.standings(chain.from_iterable(expected.values()))
    unrouted = deliveries.marked_unrouted(event.id for event, to in step if all(endpoint.filter for endpoint in to))

    def is_clear(event_id: str) -> bool:
        found = [standings[id] for id in expected[event_id] if id in standings]
        if not found:
            return event_id in unrouted
        has_all = max(row.fanout_size or 0 for row in found) == len(found) and not any(row.round for row in found)
        return has_all and not any(map(_is_unwatched, found))

    return [event_id for event_id in expected if not is_clear(event_id)]


def _is_unwatched(delivery: Delivery | Standing) -> bool:
    return delivery.next_attempt_at is not None and delivery.wake_at is None
