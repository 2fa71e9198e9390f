"""Finding the value at a finding's path, such as `.spec.containers[name="web"].image`."""

import json
import re

from common import Json

DECODER = json.JSONDecoder()


def value_at(value: Json, path: str) -> Json:
    """None if there is none. The server stores no nulls in built-in kinds, and hardly any in custom ones."""
    if not path:
        return value
    if isinstance(value, dict):
        # A key may hold dots and is not quoted, so only the object can tell where it ends.
        for key in sorted(value, key=len, reverse=True):
            if path.startswith(f".{key}") and (found := value_at(value[key], path[len(key) + 1 :])) is not None:
                return found
    if isinstance(value, list) and path.startswith("["):
        return item_at(value, path)
    return None


def item_at(items: list[Json], path: str) -> Json:
    if path.startswith("[uid="):
        return items  # The fake's UID means nothing here, so the whole list stands for the item.
    if index := re.match(r"\[(\d+)\]", path):
        position, rest = int(index[1]), path[index.end() :]
    else:
        keys, rest = {}, path
        while not rest.startswith("]"):
            name, _, rest = rest[1:].partition("=")
            keys[name], end = DECODER.raw_decode(rest)
            rest = rest[end:]
        items = [item for item in items if has_keys(item, keys)]
        repeat = re.match(r"\]#(\d+)", rest)
        position, rest = (int(repeat[1]) - 1, rest[repeat.end() :]) if repeat else (0, rest[1:])
    return value_at(items[position], rest) if position < len(items) else None


def has_keys(item: Json, keys: dict[str, Json]) -> bool:
    """The item of a set is its own key, which has no name."""
    return all((value_at(item, f".{name}") if name else item) == value for name, value in keys.items())
