"""An update strategy for `sim`, in Python: apply only when a dry run says that it would change something.

With --bug, it compares the live object with the manifest itself. The server adds defaults, so the two never match.
"""

import json
import sys
from typing import Any

Json = dict[str, Any]


class ApiError(Exception):
    """The server refused a request."""


def send(message: Json) -> None:
    print(json.dumps(message), flush=True)


def request(message: Json) -> Json | None:
    send(message)
    answer = json.loads(sys.stdin.buffer.readline())
    if answer["type"] == "error":
        raise ApiError(answer["code"], answer["reason"])
    found: Json | None = answer["object"]
    return found


def apply(manifest: Json, *, dry_run: bool = False) -> Json | None:
    return request({"type": "write", "verb": "apply", "body": manifest, "force": True, "dryRun": dry_run})


def content(resource: Json | None) -> Json | None:
    """An object without the metadata that the server keeps for itself."""
    if resource is None:
        return None
    return resource | {"metadata": {key: resource["metadata"].get(key, {}) for key in ("labels", "annotations")}}


def reconcile(desired: Json) -> None:
    live = request({"type": "get"})
    expected = desired if "--bug" in sys.argv else apply(desired, dry_run=True)
    if content(live) != content(expected):
        apply(desired)


def main() -> None:
    for line in sys.stdin.buffer:
        call = json.loads(line)
        if call["type"] == "hello":
            # It keeps nothing between reconciles, so `reset` and `forget` need only their `done`.
            send({"type": "hello", "version": 1, "reset": True})
            continue
        if call["type"] == "reconcile":
            try:
                reconcile(call["desired"])
            except ApiError:
                pass  # As in an operator, the next reconcile tries again.
        send({"type": "done", "id": call["id"]})


if __name__ == "__main__":
    main()
