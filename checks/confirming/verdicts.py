"""Deciding from the real server's evidence whether a finding shows there too."""

import itertools
import re
from collections import defaultdict
from typing import NamedTuple

from common import Json

from . import NotPlayed
from .audit import WRITES, Request
from .evidence import Change
from .paths import value_at
from .play import FreshInstalls, Played
from .redact import Redactor
from .reports import Finding

LEAST_REPEATS = {"hot-loop": 3, "churn": 2, "needless-rollout": 2}


class Verdict(NamedTuple):
    is_confirmed: bool
    evidence: str


def is_lost(before: Json, after: Json) -> bool:
    """A map or a list that has only grown has lost nothing."""
    if isinstance(before, dict) and isinstance(after, dict):
        return any(is_lost(value, after.get(key)) for key, value in before.items())
    if isinstance(before, list) and isinstance(after, list):
        return any(all(is_lost(item, other) for other in after) for item in before)
    return before is not None and before != after


def is_refusal(request: Request) -> bool:
    """Any healthy operator meets a conflict over the resourceVersion, or deletes what is gone."""
    is_outdated = request.code == 409 and "the object has been modified" in request.status.get("message", "")
    is_harmless = is_outdated or request.code == 429 or (request.verb, request.code) == ("delete", 404)
    return request.code >= 400 and not is_harmless


class Check:
    def __init__(self, finding: Finding, played: Played, fresh: FreshInstalls, redactor: Redactor) -> None:
        self.finding, self.played, self.fresh, self.redactor = finding, played, fresh, redactor
        self.history = played.histories[finding.target]

    def verdict(self) -> Verdict:
        rules = {
            "missed-update": lambda: self.repair() or self.difference_from_fresh(),
            "stale-field": self.difference_from_fresh,
            "crashed": self.crashed,
            "rejected": self.rejected,
            "needless-write": self.needless_write,
            "hot-loop": self.repeated_changes,
            "churn": lambda: self.redrawn_secret() or self.repeated_changes(),
            "needless-rollout": self.needless_rollout,
            "fight": self.fight,
            "clobbered": self.clobbered,
        }
        if self.finding.code not in rules:
            raise NotPlayed(f"there is no rule for {self.finding.code}")
        verdict = rules[self.finding.code]()
        if not verdict.is_confirmed:
            # That a finding did not show means something only if all that leads to it has happened.
            self.require_whole_run()
            if self.played.omissions:
                raise NotPlayed(f"{self.played.omissions[0]}; without that, {verdict.evidence}")
        return verdict

    def require_whole_run(self) -> None:
        if self.played.exit_status:
            raise NotPlayed(self.played.ending)
        if not self.played.has_written:
            raise NotPlayed("the command wrote nothing")

    def value(self, holder: Json) -> Json:
        """For the empty path it says only whether the object exists."""
        return value_at(holder, self.finding.path) if self.finding.path or holder is None else True

    def shown(self, value: Json) -> str:
        if not self.finding.path:
            return "the object" if value else "no object"
        return self.redactor.value(value, self.finding.target.is_secret)

    def described(self, change: Change) -> str:
        before, after = self.shown(self.value(change.before)), self.shown(self.value(change.after))
        return f"in {self.played.steps[change.step]} the operator went from {before} to {after}"

    def changes(self, at_rest: bool = False) -> list[Change]:
        """Those at the finding's path."""
        changes = [it for it in self.history.changes if self.value(it.before) != self.value(it.after)]
        return [it for it in changes if not at_rest or it.step in self.played.steps_at_rest]

    def repair(self) -> Verdict | None:
        changes = self.changes(at_rest=True)
        if len({change.step for change in changes}) != 1:
            return None
        whole = Change(changes[0].step, changes[0].before, changes[-1].after)
        if self.value(whole.before) == self.value(whole.after):
            return None
        return Verdict(True, f"only {self.described(whole)}")

    def difference_from_fresh(self) -> Verdict:
        self.require_whole_run()
        held, fresh = self.history.objects, self.fresh.objects(self.played, self.finding.target)
        is_stale = self.finding.code == "stale-field"
        if not (self.finding.path and held and fresh):
            differs = len(held) > len(fresh) if is_stale else len(held) < len(fresh)
            evidence = f"such objects: {len(held)} after the trace, {len(fresh)} in a fresh install"
            return Verdict(differs and not self.finding.path, evidence)
        old, new = self.value(held[0]), self.value(fresh[0])
        evidence = (
            f"{self.shown(old)} after the trace, {'the same' if old == new else self.shown(new)} in a fresh install"
        )
        return Verdict(old != new and not (is_stale and old is None), evidence)

    def crashed(self) -> Verdict:
        if self.played.exit_status is None:
            return Verdict(False, "the command ran to the end")
        if self.finding.step > 0 and len(self.played.steps) == 1:
            raise NotPlayed(f"before any event, {self.played.ending}")
        return Verdict(True, self.played.ending)

    def rejected(self) -> Verdict:
        # A refusal with another code than the fake's would be another finding.
        claimed = re.search(r"answers (\d{3})", self.finding.cause)
        series = defaultdict(list)
        for request in self.history.requests:
            if request.verb in WRITES or request.code == 403 or request.code < 300:
                series[request.verb, request.subresource, request.is_write].append(request)
        other = "no request for it stayed refused"
        for requests in series.values():
            for is_refused, group in itertools.groupby(enumerate(requests), lambda it: is_refusal(it[1])):
                *earlier, (index, last) = group
                following = requests[index + 1 : index + 2]
                is_forbidden = last.code == 403 and self.fresh.setup.account is not None and not following
                got_past = any(it.step == last.step and it.code < 300 for it in following)
                if is_refused and (is_forbidden or (earlier and not got_past)):
                    message = self.redactor.refusal(last.code, last.status, self.finding.target.is_secret)
                    other = f"{last.verb} was refused {len(earlier) + 1} times: {message}"
                    if not claimed or int(claimed[1]) == last.code:
                        return Verdict(True, other)
        return Verdict(False, other)

    def needless_write(self) -> Verdict:
        at_rest = [it for it in self.history.requests if it.is_write and it.step in self.played.steps_at_rest]
        no_ops = [it for it in at_rest if it.code < 300 and it.version and not it.changed]
        return Verdict(
            bool(no_ops), f"{len(no_ops)} of {len(at_rest)} writes at rest left the resourceVersion as it was"
        )

    def repeated_changes(self) -> Verdict:
        changes = self.changes(at_rest=True)
        if not self.finding.path:
            # To delete an object and make it again is one round. A loop may also change no field that has a path.
            at_rest = [it for it in self.history.changes if it.step in self.played.steps_at_rest]
            changes = [it for it in (at_rest if self.finding.code == "hot-loop" else changes) if it.after]
        evidence = f"{len(changes)} changes at rest" + (f"; {self.described(changes[-1])}" if changes else "")
        return Verdict(len(changes) >= LEAST_REPEATS[self.finding.code], evidence)

    def redrawn_secret(self) -> Verdict | None:
        """This sort of churn needs no rest: the operator replaces a value that it gave in the same step."""
        if self.finding.target.is_secret and self.finding.path:
            for first, second in itertools.pairwise(self.changes()):
                given = self.value(first.after)
                if (
                    first.step == second.step
                    and given
                    and given == self.value(second.before)
                    and self.value(second.after)
                ):
                    return Verdict(True, f"in {self.played.steps[first.step]} the operator replaced its first value")
        return None

    def needless_rollout(self) -> Verdict:
        """One change is enough if it only removes something, or only reorders a list."""
        for change in self.changes():
            before, after = self.value(change.before), self.value(change.after)
            only_loses = not is_lost(after, before)
            if change.before and change.after and only_loses:
                return Verdict(True, self.described(change))
        return self.repeated_changes()

    def fight(self) -> Verdict:
        changes = self.changes()
        put_backs = [
            now for last, now in itertools.pairwise(changes) if self.value(now.after) == self.value(last.after)
        ]
        evidence = f"put back {len(put_backs)} times" + (f"; {self.described(put_backs[-1])}" if put_backs else "")
        return Verdict(len(put_backs) >= 2, evidence)

    def clobbered(self) -> Verdict:
        if not self.finding.path:
            deletes = [it for it in self.history.requests if it.verb == "delete" and it.changed]
            if steps := [self.played.steps[it.step] for it in deletes if it.step in self.played.steps_at_rest]:
                return Verdict(True, f"the operator deleted it in {steps[0]}")
        for change in self.changes():
            if change.after and is_lost(self.value(change.before), self.value(change.after)):
                return Verdict(True, self.described(change))
        final = self.value(next(iter(self.history.objects), None))
        return Verdict(
            False, f"no write of the operator's removed or reset it; in the end there is {self.shown(final)}"
        )
