"""Playing a trace as `sim run` does, and installing its final inputs afresh."""

import contextlib
import json
from dataclasses import dataclass

from common import Json

from . import NotPlayed
from .api import Target
from .cluster import Cluster, Setup
from .evidence import History, final_objects, history
from .faults import FAULTS
from .session import Exited, Session, is_work
from .writers import VERBS, Writers, target_of

NUDGES = 5


@dataclass(frozen=True)
class Played:
    steps: list[str]
    steps_at_rest: set[int]
    histories: dict[Target, History]
    exit_status: int | None
    ending: str  # How the process ended, if it did.
    has_written: bool
    omissions: list[str]  # What the trace asks for, and did not happen.
    changes_of_inputs: list[Json]  # The events that do not depend on the operator's objects.
    nudges: int


def check_playable(events: list[Json]) -> None:
    for index, event in enumerate(events):
        kind = event["type"]
        if kind not in ("deploy", "undeploy", "redeploy", "write", "fault"):
            raise NotPlayed(f"event {index} is a {kind}")
        if kind == "write" and (event["verb"] not in VERBS or event.get("timing", "once") not in ("once", "insist")):
            raise NotPlayed(f"event {index} is a {event['verb']} with the timing {event.get('timing', 'once')}")
        if kind == "fault" and event["fault"] not in FAULTS:
            raise NotPlayed(f"event {index} is the fault {event['fault']}")


def play(setup: Setup, events: list[Json], targets: set[Target]) -> Played:
    check_playable(events)
    with contextlib.ExitStack() as stack:
        cluster = Cluster(stack, setup, has_faults=any(event["type"] == "fault" for event in events))
        cluster.writers.deploy(setup.inputs)
        cluster.start_controllers()
        session = Session(cluster, setup)
        omissions: list[str] = []
        with contextlib.suppress(Exited):
            play_events(session, events, omissions)
            nudge_and_restart(session)
        status, ending = cluster.operator.exit_status(), describe_ending(session)
        cluster.operator.kill()
        if not cluster.log.requests:
            raise NotPlayed(f"before its first request, {ending}")
        return Played(
            steps=session.steps,
            steps_at_rest=session.steps_at_rest,
            histories={target: history(cluster, target) for target in targets},
            exit_status=status,
            ending=ending,
            has_written=any(it.is_write and is_work(it) for it in cluster.log.requests),
            omissions=omissions,
            changes_of_inputs=[event for event in events if is_change_of_inputs(cluster, event)],
            nudges=sum(step.startswith("nudge") for step in session.steps),
        )


def play_events(session: Session, events: list[Json], omissions: list[str]) -> None:
    cluster = session.cluster
    for event in events:
        if event["type"] == "fault" and event.get("atStart"):
            cluster.faults.add(event)
    session.start()
    session.settle_after_change()
    for index, event in enumerate(events):
        session.begin_step(f"event {index} ({event['type']})", at_rest=event["type"] == "redeploy")
        if event["type"] == "fault":
            restart_follows = [it["type"] for it in events[index + 1 : index + 2]] == ["redeploy"]
            if event["fault"] == "stale-read" and restart_follows and not event.get("atStart"):
                cluster.operator.stop()
                cluster.faults.lag = cluster.writers.version_before_last(Target.parse(event["target"]))
            elif not event.get("atStart"):
                cluster.faults.add(event)
            continue
        if event["type"] == "redeploy":
            session.start()
        else:
            omissions += send(cluster.writers, event)
        if event.get("timing") == "insist":
            session.insisting.append(event)
        session.settle_after_change()
        cluster.faults.lag = ""
    omissions += [f"no write to {it.target} met the fault {it.fault}" for it in cluster.faults.drop_pending()]


def send(writers: Writers, event: Json) -> list[str]:
    """Returns the refusals."""
    if event["type"] == "deploy":
        writers.deploy(event.get("objects", []))
        return []
    return writers.undeploy(event["targets"]) if event["type"] == "undeploy" else writers.write(event)


def nudge_and_restart(session: Session) -> None:
    cluster, quiet = session.cluster, session.setup.quiet
    if cluster.operator.exit_status() is not None:
        return
    for number in range(1, NUDGES + 1):
        session.begin_step(f"nudge {number}", at_rest=True)
        cluster.writers.nudge(number)
        session.settle(quiet if number == NUDGES else quiet / 3)
    for number in (1, 2):
        session.begin_step(f"restart {number}", at_rest=True)
        earlier = len(cluster.log.requests)
        session.start()
        session.settle(quiet)
        # Only after a change is a second one needed, to tell churn from a repair.
        if not any(it.changed and is_work(it) for it in cluster.log.requests[earlier:]):
            break


def describe_ending(session: Session) -> str:
    operator = session.cluster.operator
    if (status := operator.exit_status()) is None:
        return ""
    words = session.setup.redactor.text(operator.last_words())
    return f"the command ended with status {status} in {session.steps[-1]}: {words}"


def is_change_of_inputs(cluster: Cluster, event: Json) -> bool:
    if event["type"] != "write":
        return event["type"] in ("deploy", "undeploy")
    target = target_of(event)
    collection = cluster.api.collection(target)
    return not (collection and any(it.is_creation and it.is_for(target, collection) for it in cluster.log.requests))


class FreshInstalls:
    """Traces of faults and other writers often end in the same inputs, and then share one server."""

    def __init__(self, setup: Setup, targets: set[Target]) -> None:
        self.setup, self.targets = setup, targets
        self.known: dict[str, dict[Target, list[Json]] | NotPlayed] = {}

    def objects(self, played: Played, target: Target) -> list[Json]:
        key = json.dumps([played.changes_of_inputs, played.nudges])
        if key not in self.known:
            try:
                self.known[key] = self.install(played)
            except NotPlayed as reason:
                self.known[key] = NotPlayed(f"in the fresh install, {reason}")
        if isinstance(known := self.known[key], NotPlayed):
            raise known
        return known[target]

    def install(self, played: Played) -> dict[Target, list[Json]]:
        """The inputs go through their whole history, so that their generations agree, before the operator starts."""
        with contextlib.ExitStack() as stack:
            cluster = Cluster(stack, self.setup, has_faults=False)
            cluster.writers.deploy(self.setup.inputs)
            for event in played.changes_of_inputs:
                send(cluster.writers, event)
            if played.nudges:
                cluster.writers.nudge(played.nudges)
            cluster.start_controllers()
            session = Session(cluster, self.setup)
            try:
                session.start()
                session.settle_after_change()
            except Exited:
                raise NotPlayed(describe_ending(session)) from None
            return {target: final_objects(cluster, target) for target in self.targets}
