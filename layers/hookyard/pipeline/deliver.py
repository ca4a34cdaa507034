"""Works through one batch of messages at once, and decides what becomes of each message."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from hookyard.domain import ids
from hookyard.domain.deliveries import Delivery
from hookyard.domain.health import Health
from hookyard.domain.topology import LEASE_SECONDS, MAX_RECEIVES
from hookyard.gateway import Gateway, log
from hookyard.pipeline.attempt import Worker
from hookyard.pipeline.gate import Gate, may_hide_until
from hookyard.pipeline.ledger import Ledger
from hookyard.store.aws import AWS_ERRORS
from hookyard.store.queues import Message

# From here on a message that is only waiting is deleted, so that the DLQ gets only those that we fail on.
_RECEIVES_KEPT = MAX_RECEIVES - 5


class _Fate(NamedTuple):
    hidden_until: float | None = None
    dead: Delivery | None = None


def deliver(gateway: Gateway, messages: Sequence[Message]) -> list[Message]:
    """Returns the messages that must stay in the queue."""
    try:
        batch = _Batch(gateway, messages)
    except AWS_ERRORS:
        log.exception("batch not read")
        fates = [_own_failure(gateway, message) for message in messages]
    else:
        fates = batch.run()
    gateway.queues.send_dead_letters(fate.dead for fate in fates if fate.dead)
    kept = [(message, fate.hidden_until) for message, fate in zip(messages, fates, strict=True) if fate.hidden_until]
    gateway.queues.hide(kept)
    return [message for message, _ in kept]


class _Batch:
    def __init__(self, gateway: Gateway, messages: Sequence[Message]) -> None:
        self._gateway = gateway
        self._messages = messages
        self._ledger = Ledger(gateway)
        store = gateway.store
        endpoint_ids = {ids.endpoint_of(message.wake.id): None for message in messages}
        # One consistent read, so that each attempt has the endpoint's present URL, headers and secret.
        self._items = store.table.get_many(
            [
                *(store.events.key(ids.event_of(message.wake.id)) for message in messages),
                *map(store.endpoints.key, endpoint_ids),
                *map(store.health.key, endpoint_ids),
            ]
        )
        self._gates = {
            id: Gate(gateway, endpoint, store.health.pick(self._items, id) or Health(id=id))
            for id in endpoint_ids
            if (endpoint := store.endpoints.pick(self._items, id))
        }
        shut = {id for id, gate in self._gates.items() if gate.is_shut}
        wanted = (message.wake.id for message in messages if ids.endpoint_of(message.wake.id) in shut)
        self._at_shut_gates = store.deliveries.get_many(wanted)

    def run(self) -> list[_Fate]:
        with self._ledger:
            fates = self._gateway.parallel.map(self._handle, self._messages)
            for gate in self._gates.values():
                try:
                    gate.close()
                except AWS_ERRORS:
                    log.exception("health not recorded", extra={"endpoint_id": gate.endpoint.id})
        return fates

    def _handle(self, message: Message) -> _Fate:
        gateway, wake, claimed = self._gateway, message.wake, None
        deliveries = gateway.store.deliveries
        try:
            event = gateway.store.events.pick(self._items, ids.event_of(wake.id))
            if event and event.erased_at is None and (held := self._hold_unclaimed(message)):
                return self._fate(message, held)
            now = gateway.clock.now()
            claimed = deliveries.claim(wake.id, wake.round, now=now, until=now + LEASE_SECONDS)
            if claimed is None:
                return self._fate(message, deliveries.get(wake.id))
            worker = Worker(gateway, self._ledger, claimed, may_keep_message=_may_keep(message))
            return self._fate(message, worker.run(self._gates.get(claimed.endpoint_id), event))
        except Exception:
            # Whatever went wrong is ours: it costs no attempt, and must not fail the rest of the batch.
            log.exception("delivery not processed", extra={"event_id": ids.event_of(wake.id), "delivery_id": wake.id})
            if claimed is not None:
                with suppress(*AWS_ERRORS):
                    deliveries.replace(claimed, claimed.but(lease_until=None))
            return _own_failure(gateway, message)

    def _hold_unclaimed(self, message: Message) -> Delivery | None:
        """Only a request needs a lease. Without one, a backlog leaves the workers sooner, and for a write less."""
        seen = self._at_shut_gates.get(message.wake.id)
        if seen is None or seen.round != message.wake.round or not seen.is_due(self._gateway.clock.now()):
            return None
        gate = self._gates[seen.endpoint_id]
        held = gate.held(seen, keep_message=_may_keep(message), is_probe=gate.is_probe_due)
        return held and self._ledger.move(seen, held)

    def _fate(self, message: Message, delivery: Delivery | None) -> _Fate:
        if delivery is None or delivery.round != message.wake.round:
            return _Fate()
        if delivery.status == "dead":
            return _Fate(dead=delivery)
        if delivery.next_attempt_at is None or not delivery.queued or not _may_keep(message):
            return _Fate()
        # A lease may be that of a worker that crashed.
        at = max(delivery.next_attempt_at, delivery.lease_until or 0)
        return _Fate(hidden_until=at) if may_hide_until(self._gateway, at) else _Fate()


def _may_keep(message: Message) -> bool:
    return message.receive_count < _RECEIVES_KEPT


def _own_failure(gateway: Gateway, message: Message) -> _Fate:
    return _Fate(hidden_until=gateway.clock.now() + 2 * message.receive_count)
