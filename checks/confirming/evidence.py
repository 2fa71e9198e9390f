"""What the real server holds and has logged about a finding's object."""

import itertools
import json
import re
from dataclasses import dataclass, field

from common import Json

from .api import Collection, Target
from .audit import Request
from .cluster import Cluster

# A loop would give any number, and each costs two requests.
MOST_CHANGES_IN_STEP = 20
UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Change:
    """One write of the operator's that stored something. An absent object is None."""

    step: int
    before: Json
    after: Json


@dataclass(frozen=True)
class History:
    requests: list[Request] = field(default_factory=list)  # The operator's.
    changes: list[Change] = field(default_factory=list)
    objects: list[Json] = field(default_factory=list)  # In the end. A generated name may stand for several.


def history(cluster: Cluster, target: Target) -> History:
    requests = cluster.log.requests
    if not (collection := cluster.api.collection(target)):
        # A finding about a forbidden request may name a URL, or a resource that is not served.
        return History([it for it in requests if target.kind == it.plural or target.name == it.uri.partition("?")[0]])
    requests = [request for request in requests if request.is_for(target, collection)]
    changes = [
        change(cluster, collection, request)
        for _, of_step in itertools.groupby((it for it in requests if it.changed and it.name), lambda it: it.step)
        for request in itertools.islice(of_step, MOST_CHANGES_IN_STEP)
    ]
    return History(requests, changes, final_objects(cluster, target))


def change(cluster: Cluster, collection: Collection, request: Request) -> Change:
    if request.verb == "delete":
        # The answer to a delete has no resourceVersion.
        version = request.version_before
        return Change(request.step, cluster.api.get_at(collection, request.name, version) if version else {}, None)
    before, after = (cluster.api.get_at(collection, request.name, request.version + offset) for offset in (-1, 0))
    return Change(request.step, before, after)


def final_objects(cluster: Cluster, target: Target) -> list[Json]:
    """UIDs and generated names are masked, since they differ between any two servers."""
    collection = cluster.api.collection(target)
    answer = cluster.api.send("GET", collection.path()) if collection else None
    objects = []
    for item in answer.body["items"] if answer and answer.ok else []:
        if target.stands_for(item["metadata"]["name"], item["metadata"].get("generateName", "")):
            text = UID.sub("<uid>", json.dumps(item))
            for name, prefix in cluster.log.generate_names.items():
                text = text.replace(name, f"{prefix}*")
            objects.append(json.loads(text))
    return objects
