"""Decides, for one endpoint within one batch, whether a delivery may go now."""

import math
import threading
from collections.abc import Callable

from hookyard.domain.clock import DAY, MINUTE
from hookyard.domain.deliveries import Delivery
from hookyard.domain.endpoints import Endpoint, EndpointSecrets
from hookyard.domain.health import DISABLE_AFTER, Health, Observation
from hookyard.domain.topology import DELIVERIES
from hookyard.gateway import Gateway, log

# A longer wait leaves the queue, so that a dead endpoint cannot fill its in-flight quota.
_LONGEST_HIDDEN = 5 * MINUTE
# A worker sleeps for a turn under the rate limit no longer than this.
_LONGEST_SLEEP = 1.0
# A delivery waits in the queue for its turn no longer than this; beyond it, it is parked.
# Shorter than the horizon of a release, so that what is parked goes before what is new.
_LONGEST_DEFERRAL = 45.0
TURNS = "turns"


def may_hide_until(gateway: Gateway, moment: float) -> bool:
    """Whether a message can wait in the queue for so long."""
    return moment - gateway.clock.now() <= _LONGEST_HIDDEN


def lanes(gateway: Gateway) -> int:
    """How many Lambdas a slow endpoint may occupy."""
    return max(1, gateway.options.delivery_concurrency // 4)


def seconds_per_delivery(gateway: Gateway, endpoint: Endpoint, health: Health) -> float:
    """The spacing that the endpoint's rate limit and its slowness call for. Zero for most."""
    by_rate = 1 / endpoint.rate_limit_per_second if endpoint.rate_limit_per_second else 0
    by_slowness = (health.slow_seconds or 0) / (lanes(gateway) * DELIVERIES.batch_size)
    return max(by_rate, by_slowness)


class Gate:
    """Shared by the batch's threads. A healthy endpoint with no rate limit costs no call."""

    def __init__(self, gateway: Gateway, endpoint: Endpoint, health: Health) -> None:
        self._gateway = gateway
        self._store = gateway.store
        self.endpoint = endpoint
        self.health = health
        self._observations: list[Observation] = []
        self._seconds: dict[str, float] = {}
        self._secrets: EndpointSecrets | None = None
        self._lock = threading.Lock()
        self._asked_for_lane = False
        self._lane: int | None = None
        self._lane_until = 0.0

    def secrets(self) -> EndpointSecrets:
        if self._secrets is None:
            self._secrets = self._gateway.sealer.unseal(self.endpoint.sealed, self.endpoint.id, EndpointSecrets)
        return self._secrets

    @property
    def is_shut(self) -> bool:
        return self.endpoint.status != "active" or self.health.is_open

    def give_up_at(self, delivery: Delivery) -> float | None:
        """When it gets its last attempt, if an open circuit stands in its way."""
        if not self.health.is_open or delivery.forced:
            return None
        return delivery.last_chance_at(self.endpoint.retries, self._gateway.clock.now())

    def held(self, delivery: Delivery, *, keep_message: bool, is_probe: Callable[[Delivery], bool]) -> Delivery | None:
        """What it becomes if it is kept out. None if it may go on."""
        if self.endpoint.status != "active":
            return self.parked(delivery)
        give_up_at = self.give_up_at(delivery)
        if give_up_at is None or give_up_at <= self._gateway.clock.now() or is_probe(delivery):
            return None
        return self.held_by_circuit(delivery, give_up_at, keep_message=keep_message)

    def held_by_circuit(self, delivery: Delivery, give_up_at: float, *, keep_message: bool) -> Delivery:
        self.list_backlog()
        return delivery.held_by_circuit(give_up_at, queued=keep_message and may_hide_until(self._gateway, give_up_at))

    def is_probe_due(self, delivery: Delivery) -> bool:
        return self._gateway.clock.now() >= self.health.probed_at + self.health.probe_interval(delivery)

    def take_probe(self, delivery: Delivery) -> bool:
        """While the circuit is open, one delivery at a time may find out whether the endpoint is back."""
        with self._lock:
            if not self.is_probe_due(delivery):
                return False
            saved = self._store.health.replace(self.health, self.health.but(probed_at=self._gateway.clock.now()))
            self.health = saved or self._store.health.get(self.health.id)
            return saved is not None

    def has_share(self) -> bool:
        """False if the endpoint is slow, and other workers are giving it all that it may have."""
        return self.health.slow_seconds is None or self._has_lane()

    def wait_for_turn(self) -> bool:
        """False if the endpoint is at its rate limit."""
        if rate := self.endpoint.rate_limit_per_second:
            turn = self._store.pacing.book(self.endpoint.id, "sends", 1 / rate, within=_LONGEST_SLEEP)
            if turn is None:
                return False
            self._gateway.clock.sleep_until(turn)
        return True

    def deferred(self, delivery: Delivery, *, keep_message: bool) -> Delivery:
        """Its place in the line, or parked if the line is long."""
        spacing = seconds_per_delivery(self._gateway, self.endpoint, self.health)
        turn = self._store.pacing.book(self.endpoint.id, TURNS, spacing, within=_LONGEST_DEFERRAL)
        if turn is None:
            return self.parked(delivery)
        # In steps, so that a slow endpoint's deliveries come back together and share one Lambda.
        step = self.health.slow_seconds or 1
        return delivery.scheduled(math.ceil(turn / step) * step, queued=keep_message)

    def parked(self, delivery: Delivery) -> Delivery:
        self.list_backlog()
        return delivery.parked()

    def list_backlog(self) -> None:
        """Comes before a delivery is held, so that no crash leaves one that the sweep does not know of."""
        with self._lock:
            now = self._gateway.clock.now()
            if self.health.listed_at is None or now - self.health.listed_at > MINUTE:
                self.health = self._store.health.change(self.health, lambda health: health.but(listed_at=now))

    def spent(self, delivery: Delivery, seconds: float) -> None:
        """Time on its filter, its template or its receiver: each keeps a worker from other endpoints."""
        self._seconds[delivery.id] = self._seconds.get(delivery.id, 0) + seconds

    def observe(self, observation: Observation) -> None:
        self._observations.append(observation)

    def close(self) -> None:
        """Records what the batch has shown about the endpoint."""
        if self._seconds:
            self._record()
        if self._lane is not None:
            self._store.pacing.leave_lane(self.endpoint.id, self._lane, until=self._lane_until)

    def _has_lane(self) -> bool:
        with self._lock:
            if not self._asked_for_lane:
                self._lane_until = self._gateway.clock.now() + self.endpoint.timeout_seconds + 5
                self._lane = self._store.pacing.take_lane(
                    self.endpoint.id, lanes(self._gateway), until=self._lane_until
                )
                self._asked_for_lane = True
            return self._lane is not None

    def _record(self) -> None:
        now, before = self._gateway.clock.now(), self.health
        usual = sum(self._seconds.values()) / len(self._seconds)
        self.health = self._store.health.change(before, lambda seen: seen.timed(usual).after(self._observations, now))
        reason = self._reason_to_disable(now)
        if reason is not None:
            self.list_backlog()
            self._store.endpoints.change(self.endpoint, lambda current: self._disabled(current, reason, now))
        if reason or self.health.is_open != before.is_open or self.health.ramp_from != before.ramp_from:
            extra = {"endpoint_id": self.endpoint.id, "open": self.health.is_open, "disabled": reason}
            log.info("endpoint health changed", extra=extra)
            self._gateway.queues.send_jobs([self.endpoint.id])

    def _reason_to_disable(self, now: float) -> str | None:
        if any(seen.outcome.endpoint_gone for seen in self._observations):
            return "It answered 410 Gone."
        return f"It failed for {DISABLE_AFTER // DAY} days." if self.health.has_failed_too_long(now) else None

    def _disabled(self, current: Endpoint, reason: str, now: float) -> Endpoint:
        # Someone who has just edited it may have mended it.
        is_unedited = current.updated_at == self.endpoint.updated_at
        return current.with_status("disabled", now, reason=reason) if is_unedited else current
