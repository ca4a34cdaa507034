"""Items read, and CPU, for each list, with 1,000 deliveries stored and with 100,000."""

from benchmarks.meter import Meter
from benchmarks.report import ms, ratio, table
from benchmarks.rig import Rig

ENDPOINTS = 5
API = (
    "events",
    "events?type=a",
    "events?subject=customer-1",
    "events?external_id=key-7",
    "deliveries",
    "deliveries?endpoint_id={endpoint}",
    "deliveries?status=delivered",
    "dlq",
    "endpoints",
    "stats",
)
PAGES = ("/metrics", "/dashboard", "/dashboard/events", "/dashboard/deliveries", "/dashboard/dlq")
PATHS = (*(f"/api/v1/{path}" for path in API), *PAGES)


def measure(deliveries):
    with Rig(meter=Meter()) as rig:
        endpoint, found = rig.fill(deliveries // ENDPOINTS, ENDPOINTS, dead=0.1)[0], []
        session = rig.dashboard_session()
        for path in PATHS:
            times = []
            for _ in range(4):
                rig.meter.reset()
                rig.cpu.clear()
                rig.request("GET", path.format(endpoint=endpoint), headers=session)
                times.append(rig.cpu.total())
            found.append((rig.meter.usage.items_read, min(times)))
        return found


def main():
    rows = [
        [f"`{path.removeprefix('/api/v1/').replace('{endpoint}', '')}`", small, large, ratio(large, small), ms(cpu)]
        for path, (small, _), (large, cpu) in zip(PATHS, measure(1_000), measure(100_000), strict=True)
    ]
    table("Items read for one page", ["Request", "At 1,000", "At 100,000", "Ratio", "CPU, ms"], rows)


if __name__ == "__main__":
    main()
