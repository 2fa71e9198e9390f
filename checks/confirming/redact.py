"""Putting values and messages into a line of output, with no Secret's value in it."""

import base64
import contextlib
import json

from common import Json

LONGEST_VALUE, LONGEST_MESSAGE = 80, 240
SHORTEST_SECRET = 6  # A shorter value, such as `true`, would be found in any text.


class Redactor:
    """Knows the values of the Secrets seen so far, since an operator may copy them into any object or message."""

    def __init__(self) -> None:
        self.values: set[str] = set()

    def learn(self, secret: Json) -> None:
        values = [str(value) for value in (secret.get("stringData") or {}).values()]
        for encoded in (secret.get("data") or {}).values():
            values.append(str(encoded))
            with contextlib.suppress(ValueError):
                values.append(base64.b64decode(str(encoded)).decode())
        for value in values:
            spellings = (value, json.dumps(value)[1:-1], *value.splitlines())
            self.values.update(text for text in spellings if len(text) >= SHORTEST_SECRET)

    def text(self, text: str, longest: int = LONGEST_MESSAGE) -> str:
        for value in sorted(self.values, key=len, reverse=True):
            text = text.replace(value, "<secret>")
        text = " ".join(text.split())
        return text if len(text) <= longest else text[:longest] + "..."

    def value(self, value: Json, is_secret: bool) -> str:
        if value is None:
            return "nothing"
        return "<secret>" if is_secret else self.text(json.dumps(value, sort_keys=True), LONGEST_VALUE)

    def refusal(self, code: int, status: Json, is_secret: bool) -> str:
        """A message may quote the request, unless it comes from authorization."""
        key = "reason" if is_secret and "forbidden: User" not in status.get("message", "") else "message"
        return f"{code} {self.text(status.get(key, ''))}"
