"""Starting the operator on a cluster, and waiting until it is quiet."""

import time
from collections import Counter

from common import Json

from . import NotPlayed
from .api import MERGE_PATCH, Collection
from .audit import Request
from .cluster import Cluster, Setup
from .writers import target_of

TICK = 0.1
FIRST_REQUEST_SECONDS = 120
LEAST_STALE_SECONDS = 0.4
# These are in multiples of the quiet.
STARTUP, UNREADY, LONGEST_STEP, LONGEST_STEP_IN_LOOP = 5, 3, 30, 2
# More requests than these for one object in one step are a loop, which would never be quiet.
MOST_CHANGES, MOST_OTHERS = 30, 5


class Exited(Exception):
    """The operator's process has failed."""


class Session:
    def __init__(self, cluster: Cluster, setup: Setup) -> None:
        self.cluster, self.setup = cluster, setup
        self.steps: list[str] = ["the start"]
        self.steps_at_rest: set[int] = set()
        self.insisting: list[Json] = []
        self.counts: Counter[tuple[str, str, str, bool]] = Counter()
        self.known_unready: set[tuple[str, tuple[str, str]]] = set()
        self.is_looping = False  # In this step, so the operator will never be idle.
        self.has_run_out_of_time = False  # In any step, so the later ones need not wait as long.
        self.last_request = self.last_progress = time.monotonic()

    def begin_step(self, name: str, at_rest: bool = False) -> None:
        self.read_log()
        if at_rest:
            self.steps_at_rest.add(len(self.steps))
        self.steps.append(name)
        self.counts.clear()
        self.is_looping = False

    def start(self) -> None:
        """Stops the operator first, if it runs."""
        cluster = self.cluster
        cluster.operator.stop()
        self.read_log()
        # A new process then need not wait for them to expire.
        for namespace, name in {
            (it.namespace, it.name) for it in cluster.log.requests if it.plural == "leases" and it.changed
        }:
            path = Collection("coordination.k8s.io/v1", "leases", namespace).path(name)
            cluster.api.send("PATCH", path, {"spec": {"holderIdentity": "", "leaseDurationSeconds": 1}}, MERGE_PATCH)
        earlier = len(cluster.log.requests)
        cluster.faults.has_crashed = False
        cluster.operator.start()

        deadline = time.monotonic() + FIRST_REQUEST_SECONDS
        while len(cluster.log.requests) == earlier and self.tick():
            if time.monotonic() > deadline:
                raise NotPlayed(f"the command sent no request in {FIRST_REQUEST_SECONDS} s")
        # A leader's election may come between its first request and its work.
        deadline = time.monotonic() + STARTUP * self.setup.quiet
        while time.monotonic() < deadline and not any(map(is_work, cluster.log.requests[earlier:])) and self.tick():
            pass

    def settle(self, quiet: float) -> None:
        """Waits until nobody has changed anything for `quiet`, while the operator was idle."""
        began, idle = time.monotonic(), 0.0
        longest = self.setup.quiet * (LONGEST_STEP_IN_LOOP if self.has_run_out_of_time else LONGEST_STEP)
        while idle < quiet:
            before = time.monotonic()
            if not self.tick():
                return
            if self.last_progress > before or self.cluster.faults.stale:
                idle = 0
            elif self.is_looping or not self.cluster.operator.is_computing():
                idle += TICK
            if time.monotonic() - began > longest and not self.cluster.faults.stale:
                if not self.has_run_out_of_time:
                    self.setup.note(f"{self.steps[-1]} was not quiet after {longest:g} s")
                self.has_run_out_of_time = True
                return

    def settle_after_change(self) -> None:
        """An operator whose resource newly says that it is not ready may be polling, and gets longer."""
        self.settle(self.setup.quiet)
        deadline = time.monotonic() + UNREADY * self.setup.quiet
        while not self.unready() <= self.known_unready and time.monotonic() < deadline:
            self.settle(self.setup.quiet)
        self.known_unready = self.unready()

    def unready(self) -> set[tuple[str, tuple[str, str]]]:
        return {(uid, it) for uid, conditions in self.cluster.log.unready.items() for it in conditions}

    def tick(self) -> bool:
        """Plays everyone else's part for a moment. False if the command has ended well."""
        time.sleep(TICK)
        operator, faults = self.cluster.operator, self.cluster.faults
        status = operator.exit_status()
        self.read_log()
        if faults.has_crashed:
            operator.kill()
            self.start()
            self.last_progress = time.monotonic()
            return True
        if faults.stale:
            now, length = time.monotonic(), max(self.setup.quiet / 3, LEAST_STALE_SECONDS)
            is_idle = now - max(self.last_request, faults.stale_since) > length and not operator.is_computing()
            if is_idle or now - faults.stale_since > 10 * length:
                faults.lag = ""
                faults.stale.clear()
        if status:
            raise Exited
        return status is None

    def read_log(self) -> None:
        cluster = self.cluster
        requests = cluster.log.read(len(self.steps) - 1)
        cluster.kubelet.sync({it.plural for it in requests if it.is_write and it.code < 300})
        for event in self.insisting:
            target = target_of(event)
            collection = cluster.api.collection(target)
            if collection and any(it.by_operator and it.is_write and it.is_for(target, collection) for it in requests):
                cluster.writers.write(event)
        for request in filter(is_work, requests):
            key = (request.plural, request.namespace, request.name or request.generate_name, request.changed)
            self.counts[key] += 1
            if self.counts[key] <= (MOST_CHANGES if request.changed else MOST_OTHERS):
                self.last_progress = time.monotonic()
            elif request.by_operator and self.counts[key] > MOST_CHANGES:
                self.is_looping = True
            if request.by_operator:
                self.last_request = time.monotonic()


def is_work(request: Request) -> bool:
    """Leases and Events come on timers, and so may reads. The controllers' changes count, as the operator awaits them."""
    if request.plural in ("leases", "events") or request.group in ("authorization.k8s.io", "authentication.k8s.io"):
        return False
    return request.changed or (request.by_operator and (request.is_write or request.verb == "watch"))
