"""The DLQ: inspect, then replay or discard a few or all."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from hookyard.domain import limits
from hookyard.domain.errors import Conflict, Invalid, NotFound
from hookyard.domain.http import Response
from hookyard.domain.wording import counted
from hookyard.manage import deliveries
from hookyard.manage.callers import Admin
from hookyard.manage.deliveries import DeadLetterFilters, DeliveryOut
from hookyard.manage.glances import endpoint_names
from hookyard.manage.schema import Input, Page, checked
from hookyard_functions.dashboard.fields import Fields
from hookyard_functions.dashboard.listing import ROWS, rows_of
from hookyard_functions.dashboard.pages.deliveries import endpoint_choices
from hookyard_functions.dashboard.visit import Visit

_COUNTED = 5 * limits.PAGE_SIZE


class _Progress(Input):
    # When the preview was shown. What died later has been seen by nobody, and is left alone.
    seen_at: float
    done: int


def show_list(visit: Visit[Admin]) -> Response:
    filters = _filters(visit.query)
    page = _matching(visit, filters | visit.query.filled("cursor"), ROWS)
    return visit.page(
        "dlq.html", page=page, is_filtered=bool(filters), filters=filters, names=endpoint_choices(visit, page)
    )


def show_selected(visit: Visit[Admin]) -> Response:
    """Before an action it is the preview, and after a replay the progress."""
    caller, rows = visit.caller, []
    for id in _selected(visit.query):
        with suppress(NotFound):
            rows.append(deliveries.get_delivery(caller, id))
    if not rows:
        return visit.redirect(visit.link("/dlq"), "Select some dead letters first.", is_error=True)
    return visit.page("dlq_selected.html", rows=rows, names=endpoint_names(caller, (row.endpoint_id for row in rows)))


def replay_selected(visit: Visit[Admin]) -> Response:
    def replay_if_dead(caller: Admin, id: str) -> None:
        # The form may be sent twice, or by two people.
        if deliveries.get_delivery(caller, id).status != "dead":
            raise Conflict("It is no longer in the DLQ.")
        deliveries.replay_delivery(caller, id)

    selected = _selected(visit.form)
    return _report(visit, visit.link("/dlq/selected", id=selected), "Replayed", _each(visit, replay_if_dead, selected))


def discard_selected(visit: Visit[Admin]) -> Response:
    results = _each(visit, deliveries.discard_dead_letter, _selected(visit.form))
    return _report(visit, visit.link("/dlq"), "Discarded", results)


def show_discard_all(visit: Visit[Admin]) -> Response:
    filters = _filters(visit.query)
    carried = {**filters, "seen_at": visit.now, "done": 0}
    page = _matching(visit, filters, _COUNTED)
    names = endpoint_names(visit.caller, (row.endpoint_id for row in page.data[:ROWS]))
    return visit.page("dlq_discard.html", page=page, shown=page.data[:ROWS], names=names, carried=carried)


def discard_all(visit: Visit[Admin]) -> Response:
    """One slice. While more remain, the page that it answers with posts the next."""
    filters, progress = _filters(visit.form), checked(_Progress, visit.form.filled("seen_at", "done"))
    page = _matching(visit, filters | visit.form.filled("cursor"), limits.PAGE_SIZE)
    seen = (row.id for row in page.data if row.updated_at <= progress.seen_at)
    done = progress.done + _each(visit, deliveries.discard_dead_letter, seen).count(None)
    if page.next_cursor is None:
        return visit.redirect(visit.link("/dlq"), f"Discarded {counted(done, 'dead letter')}.")
    carried = {**filters, "cursor": page.next_cursor, "seen_at": progress.seen_at, "done": done}
    return visit.page("dlq_discard.html", page=None, carried=carried)


def _filters(fields: Fields) -> dict[str, str]:
    return fields.filled("endpoint_id", "subject") | fields.times()


def _matching(visit: Visit[Admin], filters: dict[str, str], most: int) -> Page[DeliveryOut]:
    return rows_of(visit.caller, deliveries.list_dead_letters, DeadLetterFilters, filters, most)


def _selected(fields: Fields) -> list[str]:
    if len(selected := list(dict.fromkeys(fields.many("id")))) > ROWS:
        raise Invalid(f"id: select at most {ROWS} dead letters, or act on all that match a filter.")
    return selected


def _each(visit: Visit[Admin], act: Callable[[Admin, str], object], delivery_ids: Iterable[str]) -> list[str | None]:
    """For each, None or why it was left."""

    def attempt(id: str) -> str | None:
        try:
            act(visit.caller, id)
        except (Conflict, NotFound) as error:
            return error.detail
        return None

    return visit.caller.gateway.parallel.map(attempt, delivery_ids)


def _report(visit: Visit[Admin], url: str, verb: str, results: list[str | None]) -> Response:
    reasons = [reason for reason in results if reason]
    left = f" Left {len(reasons)}: {' '.join(dict.fromkeys(reasons))}" if reasons else ""
    return visit.redirect(url, f"{verb} {counted(results.count(None), 'dead letter')}.{left}", is_error=bool(reasons))
