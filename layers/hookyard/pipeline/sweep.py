"""Runs each minute, and makes true whatever the table says should happen. It never scans."""

import random
from collections.abc import Callable
from functools import partial

from hookyard.domain.accounts import Account
from hookyard.domain.clock import HOUR
from hookyard.domain.deliveries import Delivery
from hookyard.domain.parallel import chunks
from hookyard.domain.topology import SWEEP_INTERVAL_SECONDS
from hookyard.gateway import Gateway, log
from hookyard.pipeline.audit import audit, audit_to_the_present
from hookyard.pipeline.backlog import visit
from hookyard.pipeline.ledger import Ledger
from hookyard.pipeline.recount import recount_dead
from hookyard.pipeline.retention import remove_expired, remove_stray_bodies
from hookyard.store.due import BACKLOGS, WAITING_DELIVERIES
from hookyard.store.positions import position, time_at

# An alarm fires when no log line has had this message for a while.
SWEPT = "swept"

_WORK_SECONDS = 45
# The schedule may run a few seconds late.
_LOOK_AHEAD_SECONDS = SWEEP_INTERVAL_SECONDS + 15
_HOURLY_MARK = "hourly"

Chore = Callable[..., None]


def sweep(gateway: Gateway) -> None:
    """Raises if any part failed, once all the others have run."""
    deadline = gateway.clock.now() + _WORK_SECONDS
    accounts = gateway.store.accounts.all()
    chores = (partial(_audit_all, accounts), _queue_due, _visit_backlogs, _wake_jobs, remove_expired)
    _run_all(gateway, [partial(chore, gateway) for chore in (*chores, partial(_hourly, accounts))], deadline)
    log.info(SWEPT)


def recover(gateway: Gateway) -> None:
    """Queues all waiting work at once. Only for when every message is lost and no worker is running."""
    now, accounts = gateway.clock.now(), gateway.store.accounts.all()
    for account in accounts:
        audit_to_the_present(gateway, account)
        recount_dead(gateway, account.id, deadline=now + _WORK_SECONDS)
    with Ledger(gateway) as ledger:
        for chunk in chunks(WAITING_DELIVERIES.ids(gateway.store.table), 100):
            for row in gateway.store.deliveries.get_many(chunk).values():
                if row.next_attempt_at is not None:
                    ledger.move(row, row.but(queued=False, lease_until=None, wake_at=row.next_attempt_at))
    for jobs in (gateway.store.replays, gateway.store.erasures):
        for job in jobs.get_many(jobs.running_ids()).values():
            jobs.replace(job, job.but(lease_until=None))
    sweep(gateway)


def _run_all(gateway: Gateway, chores: list[Chore], deadline: float) -> None:
    def run(chore: Chore) -> Exception | None:
        try:
            if gateway.clock.now() <= deadline:
                chore(deadline=deadline)
        except Exception as error:  # noqa: BLE001 (raised below)
            return error
        return None

    if errors := [error for error in gateway.parallel.map(run, chores) if error]:
        raise ExceptionGroup("part of the sweep failed", errors)


def _audit_all(accounts: list[Account], gateway: Gateway, *, deadline: float) -> None:
    # Shuffled, so that none is always last when time runs out.
    shuffled = random.sample(accounts, len(accounts))
    _run_all(gateway, [partial(audit, gateway, account) for account in shuffled], deadline)


def _queue_due(gateway: Gateway, *, deadline: float) -> None:
    until = gateway.clock.now() + _LOOK_AHEAD_SECONDS

    def needs_message(row: Delivery, now: float) -> bool:
        if row.next_attempt_at is None or row.wake_at is None or row.is_leased(now):
            return False
        return row.wake_at <= (now if row.queued else until)

    with Ledger(gateway) as ledger:
        for chunk in chunks(WAITING_DELIVERIES.ids(gateway.store.table, until), 200):
            rows, now = gateway.store.deliveries.get_many(chunk).values(), gateway.clock.now()
            taken = ledger.move_all((row, row.sent_for(now)) for row in rows if needs_message(row, now))
            gateway.queues.send_deliveries(taken)
            for row in taken:
                log.info("queued", extra={"event_id": row.event_id, "endpoint_id": row.endpoint_id})
            if gateway.clock.now() > deadline:
                return


def _visit_backlogs(gateway: Gateway, *, deadline: float) -> None:
    _run_all(gateway, [partial(visit, gateway, id) for id in BACKLOGS.ids(gateway.store.table)], deadline)


def _wake_jobs(gateway: Gateway, *, deadline: float) -> None:
    gateway.queues.send_jobs([*gateway.store.replays.running_ids(), *gateway.store.erasures.running_ids()])


def _hourly(accounts: list[Account], gateway: Gateway, *, deadline: float) -> None:
    now, last = gateway.clock.now(), gateway.store.marks.get(_HOURLY_MARK)
    if last is None or now - time_at(last) >= HOUR:
        gateway.store.marks.set(_HOURLY_MARK, position(now))
        recounts: list[Chore] = [partial(recount_dead, gateway, account.id) for account in accounts]
        _run_all(gateway, [partial(remove_stray_bodies, gateway), *recounts], deadline)
