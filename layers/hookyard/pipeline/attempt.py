"""Takes one claimed delivery to its next state."""

from hookyard.destinations.protocol import Parcel
from hookyard.destinations.registry import Destinations
from hookyard.domain.budget import room_to_parse
from hookyard.domain.deliveries import Delivery
from hookyard.domain.events import Event
from hookyard.domain.health import Observation
from hookyard.domain.outcomes import Attempt, Outcome
from hookyard.gateway import Gateway, log
from hookyard.pipeline.filtering import EventFilter
from hookyard.pipeline.gate import Gate, may_hide_until
from hookyard.pipeline.ledger import Ledger

# Metrics count the log lines with these messages.
DELIVERED, ATTEMPT_FAILED = "delivered", "attempt failed"


def destinations(gateway: Gateway) -> Destinations:
    return Destinations(gateway.settings, gateway.clients, gateway.network, gateway.store.accounts.all)


class Worker:
    def __init__(self, gateway: Gateway, ledger: Ledger, claimed: Delivery, *, may_keep_message: bool) -> None:
        self._gateway = gateway
        self._ledger = ledger
        self._claimed = self._latest = claimed
        self._may_keep_message = may_keep_message

    def run(self, gate: Gate | None, event: Event | None) -> Delivery | None:
        """Returns the delivery as it now stands."""
        delivery, now = self._claimed, self._gateway.clock.now()
        if gate is None:
            return self._save(delivery.cancelled("The endpoint was deleted."))
        if event is None or event.erased_at is not None:
            return self._save(delivery.without_content())
        if held := gate.held(delivery, keep_message=self._may_keep_message, is_probe=gate.take_probe):
            return self._save(held)

        if give_up_at := gate.give_up_at(delivery):
            delivery = delivery.but(give_up_at=give_up_at)
        if not gate.has_share():
            return self._deferred(gate, delivery)
        if delivery.filter_pending and (refused := self._filtered(gate, event)):
            return self._save(refused)
        # Before the turn: on a cold start these are slow, and would bunch up requests that were spaced.
        self._gateway.kept(destinations)
        secrets = gate.secrets()
        if not gate.wait_for_turn():
            return self._deferred(gate, delivery)
        body = self._gateway.store.bodies.read(event)
        if body is None:
            return self._save(delivery.dead("undeliverable", "The event's body is missing from the bucket."))
        parcel = Parcel(event, body, self._claimed, gate.endpoint, secrets, self._gateway.clock.now())
        return self._send(gate, parcel, give_up_at, is_probe=give_up_at is not None and now < give_up_at)

    def _deferred(self, gate: Gate, delivery: Delivery) -> Delivery | None:
        return self._save(gate.deferred(delivery, keep_message=self._may_keep_message))

    def _filtered(self, gate: Gate, event: Event) -> Delivery | None:
        filter, began = gate.endpoint.filter, self._gateway.clock.now()
        with room_to_parse(event.size):
            try:
                if filter is None or EventFilter(self._gateway, event).matches(filter):
                    return None
            except ValueError as error:
                return self._claimed.dead("filter", f"The filter failed: {error}.")
            finally:
                gate.spent(self._claimed, self._gateway.clock.now() - began)
        return self._claimed.unwanted("The filter did not match.")

    def _send(self, gate: Gate, parcel: Parcel, give_up_at: float | None, *, is_probe: bool) -> Delivery | None:
        gateway, claimed = self._gateway, self._claimed
        event, endpoint, started_at = parcel.event, parcel.endpoint, parcel.now
        with gateway.tracer.span("deliver", event, endpoint_id=endpoint.id) as step:
            outcome = gateway.kept(destinations).send(parcel._replace(event=step.event))
            step.answered(outcome)
        gate.spent(claimed, gateway.clock.now() - started_at)
        if outcome.skipped:
            return self._save(claimed.unwanted(outcome.note or "Skipped."))
        is_probe = is_probe and not outcome.permanent
        attempt = Attempt.of(outcome, started_at=started_at, ended_at=gateway.clock.now(), probe=is_probe)
        gate.observe(Observation(claimed, attempt, outcome))
        self._ledger.tally.attempted(claimed, attempt)
        log.info(
            DELIVERED if outcome.succeeded else ATTEMPT_FAILED,
            extra={"event_id": event.id, "endpoint_id": endpoint.id, "response_status": outcome.response_status},
        )
        if outcome.succeeded:
            return self._record_success(attempt)
        # Pinned first: an attempt has no TTL, and only a pinned delivery takes its attempts with it.
        pinned = self._ledger.change(
            claimed, lambda current: current if current.has_ended else current.but(pinned=True)
        )
        if pinned is None or not pinned.pinned:
            return pinned
        self._latest = pinned
        gateway.store.attempts.put(claimed, attempt)
        after = self._save(self._after_failure(gate, claimed.attempted(attempt), outcome, give_up_at, is_probe))
        if after is not None and after.erased:
            gateway.store.attempts.erase_responses(after)
        return after

    def _after_failure(
        self, gate: Gate, tried: Delivery, outcome: Outcome, give_up_at: float | None, is_probe: bool
    ) -> Delivery:
        if outcome.permanent:
            return tried.dead("undeliverable")
        if outcome.endpoint_gone:
            return gate.parked(tried)
        if is_probe and give_up_at is not None:
            return gate.held_by_circuit(tried, give_up_at, keep_message=self._may_keep_message)
        was_last_chance = give_up_at is not None
        wait = None if was_last_chance else gate.endpoint.retries.wait_after(tried.round_failures)
        if wait is None:
            return tried.dead("exhausted")
        at = self._gateway.clock.now() + max(wait, outcome.retry_after_seconds or 0)
        return tried.scheduled(at, queued=self._may_keep_message and may_hide_until(self._gateway, at))

    def _record_success(self, attempt: Attempt) -> Delivery | None:
        """Recorded even if the lease was lost: the receiver has it, and must not get it again."""

        def succeed(current: Delivery) -> Delivery:
            if current.round != self._claimed.round or current.success is not None:
                return current
            return current.attempted(attempt).delivered()

        after = self._ledger.change(self._claimed, succeed)
        if after is not None and after.round != self._claimed.round and not after.erased:
            self._gateway.store.attempts.put(after, attempt)
        return after

    def _save(self, new: Delivery) -> Delivery | None:
        """Whoever changed the delivery under our lease, to replay, cancel or erase it, has the last word."""

        def edit(current: Delivery) -> Delivery:
            is_ours = current.lease_until == self._claimed.lease_until and current.round == self._claimed.round
            return new.but(revision=current.revision) if is_ours else current

        return self._ledger.change(self._latest, edit)
