"""Kueue's proposal for the workload at the head of a queue: a flavor for each demand, and whom to evict.

Follows pkg/scheduler/flavorassigner/flavorassigner.go, and `getAssignments` in pkg/scheduler/scheduler.go,
of Kueue 0.19.2.
"""

from bisect import bisect_left
from collections.abc import Sequence

from msgspec import Struct

from apportion.cluster.decision import TurnedDown
from apportion.cluster.fit import unmet_share
from apportion.cluster.loop.accounts import Account, Pair, Usage, borrowing_level, fits, refund
from apportion.cluster.loop.fair_victims import fair_victims
from apportion.cluster.loop.prospects import Prospects
from apportion.cluster.loop.queues import QueueState
from apportion.cluster.loop.shapes import Demand, Option, Refusals, Shape, request_field
from apportion.cluster.loop.victims import Claim, classical_victims, restore
from apportion.cluster.loop.workloads import Workload
from apportion.kube.quantity import Quantity, show

# How an amount can be had, from best to worst.
FIT, RECLAIM, PREEMPT, NO_CANDIDATES, NO_FIT = range(5)


class Nomination(Struct, eq=False):
    """What one workload would take in this cycle."""

    workload: Workload
    queue: QueueState
    shape: Shape  # with fewer pods than the workload's own under partial admission
    mode: int = FIT  # FIT, PREEMPT or NO_FIT
    level: int = 0  # how far up the cohort tree it borrows
    flavors: tuple[str, ...] = ()  # of each demand
    usage: Usage = ()  # one of its queue's `charges`
    resume: tuple[int, ...] = ()  # for each demand, the flavor at which the next scan starts
    contested: frozenset[Pair] = frozenset()
    victims: Sequence[Workload] = ()

    @property
    def can_act(self) -> bool:
        """Whether it would start, or evict others in order to."""
        return self.mode == FIT or bool(self.victims)


class _Verdict(Struct):
    """How one flavor can meet a demand."""

    flavor: str
    usage: Usage  # with what the workload's earlier pod sets take of the same accounts
    mode: int = FIT  # of its worst resource
    level: int = 0  # of its worst resource
    highest_level: int = 0
    contested: tuple[Pair, ...] = ()
    victims: Sequence[Workload] = ()  # for the last of those alone


class Nominator:
    """Makes nominations. `strategies` are those of fair sharing, and empty under classical preemption."""

    def __init__(self, strategies: Sequence[str]) -> None:
        self._strategies = strategies
        self.prospects = Prospects(fair_sharing=bool(strategies))

    def nominate(self, workload: Workload, shape: Shape, resume: Sequence[int] = ()) -> Nomination:
        """The workload at its full size, or else with as many pods as can start."""
        full = self._assign(workload, shape, resume)
        if not shape.spare_pods or full.can_act:
            return full
        tried = {0: full}

        def can_act(cut: int) -> bool:
            tried[cut] = self._assign(workload, shape.reduced(cut), resume)
            return tried[cut].can_act

        cut = bisect_left(range(shape.spare_pods + 1), True, key=can_act)
        return tried.get(cut, full)

    def would_fit(self, workload: Workload) -> bool:
        """Whether a waiting workload's nomination would need no eviction. Mostly, no search need tell."""
        shape = workload.shape
        assert shape
        if not (shape.queue.prefers_preemption or shape.spare_pods or shape.has_room()):
            return False
        return self.nominate(workload, shape).mode == FIT

    def _assign(self, workload: Workload, shape: Shape, resume: Sequence[int]) -> Nomination:
        """Flavors for the demands in order, with no going back, and then victims if it needs any."""
        queue = shape.queue
        fit_wins = _fit_wins(queue) and not workload.refusals
        takes_first_fit = fit_wins and queue.stops_to_borrow and shape.is_plain
        if takes_first_fit and (nomination := _first_fit(workload, shape, resume[0] if resume else 0)):
            return nomination
        nomination, verdict = Nomination(workload, queue, shape), None
        for index, demand in enumerate(shape.demands):
            start = resume[index] if index < len(resume) else 0
            verdict, next_start = None, 0
            if fit_wins and not takes_first_fit:
                verdict, next_start = self._scan(nomination, demand, start, only_fits=True)
            if verdict is None:
                verdict, next_start = self._scan(nomination, demand, start, none_fits=fit_wins)
            if verdict is None:
                nomination.mode = NO_FIT
                if workload.refusals:
                    workload.refusals.last = shape.no_flavor_fits(
                        shape.parts[demand.parts[0]], demand.amounts
                    )
                _forget_pod_set(nomination, demand)
                return nomination
            _accept(nomination, verdict, next_start)
        if shape.has_topology and not _has_place_in_topology(nomination):
            nomination.mode = NO_FIT
        elif nomination.mode == PREEMPT:
            claim = Claim(workload, queue, nomination.usage, nomination.contested)
            if verdict and verdict.contested and claim.hinges_on_one_amount():
                nomination.victims = verdict.victims
            else:
                nomination.victims = self._victims(claim)
        return nomination

    def _scan(
        self,
        nomination: Nomination,
        demand: Demand,
        start: int,
        only_fits: bool = False,
        none_fits: bool = False,
    ) -> tuple[_Verdict | None, int]:
        """The flavor for a demand, by the queue's `flavorFungibility`, and where the next scan starts."""
        queue, best = nomination.queue, None
        for index in range(start, len(demand.options)):
            verdict = self._judge(nomination, demand.options[index], only_fits)
            if verdict is None:
                continue
            if _ends_scan(queue, verdict):
                return verdict, (index + 1) % len(demand.options)
            if best is None or _rank(queue, verdict.mode, verdict.level) < _rank(
                queue, best.mode, best.level
            ):
                best = verdict
            if none_fits and best.mode == RECLAIM and not best.level:  # then no later one is better
                break
        return best, 0

    def _judge(self, nomination: Nomination, option: Option, only_fits: bool) -> _Verdict | None:
        """How a flavor can meet a demand; None if it cannot."""
        if option.objection:
            if refusals := nomination.workload.refusals:
                refusals.reasons[option.flavor] = option.objection
            return None
        usage = option.usage
        if nomination.usage:
            earlier = dict(nomination.usage)
            usage = [(account, amount + earlier.get(account, 0)) for account, amount in usage]
        if fits(usage):
            level = borrowing_level(usage)
            return _Verdict(option.flavor, usage, FIT, level, level)
        return None if only_fits else self._judge_shortage(nomination, _Verdict(option.flavor, usage))

    def _judge_shortage(self, nomination: Nomination, verdict: _Verdict) -> _Verdict | None:
        """How evictions could make room on a flavor; None if Kueue would not try."""
        queue, refusals = nomination.queue, nomination.workload.refusals
        for account, amount in verdict.usage:
            if amount > account.maximum:
                queue.backlog.watch(account)
                if refusals:
                    _note_too_large(refusals, account, amount)
                return None
        for account, amount in verdict.usage:
            is_short = amount and amount > account.available()
            if not is_short and amount <= account.unused:
                continue
            mode = FIT
            level, is_reclaimable = account.borrowing_level(amount)
            if is_short:
                queue.backlog.watch(account)
                if not (amount <= account.quota or is_reclaimable or queue.preempts_to_borrow()):
                    return None
                claim = Claim(nomination.workload, queue, [(account, amount)], account.alone)
                verdict.victims = self._victims(claim)
                verdict.contested += (account.pair,)
                mode, level = _after_evicting(claim, verdict.victims, level)
            if (mode or level) and _rank(queue, mode, level) > _rank(queue, verdict.mode, verdict.level):
                verdict.mode, verdict.level = mode, level
            if level > verdict.highest_level:
                verdict.highest_level = level
        return verdict

    def _victims(self, claim: Claim) -> list[Workload]:
        if claim.queue.within_queue == claim.queue.reclaim == "Never" or not claim.workload.may_preempt:
            return []
        for account, amount in claim.usage:
            if account.pair in claim.contested and self.prospects.is_out_of_reach(
                claim.queue, account, amount, claim.workload.priority
            ):
                return []
        if self._strategies:
            return fair_victims(claim, self._strategies)
        return classical_victims(claim)


def _first_fit(workload: Workload, shape: Shape, start: int) -> Nomination | None:
    """A shortcut for a plain shape under the default `flavorFungibility`, where some flavor has room."""
    options = shape.demands[0].options
    for index in range(start, len(options)):
        option = options[index]
        if fits(option.usage) and not option.objection:
            level, resume = borrowing_level(option.usage), ((index + 1) % len(options),)
            return Nomination(
                workload, shape.queue, shape, FIT, level, (option.flavor,), option.usage, resume
            )
    return None


def _after_evicting(claim: Claim, victims: Sequence[Workload], level: int) -> tuple[int, int]:
    """How a claim of one amount is met by these victims, and its borrowing level once they are gone."""
    if not victims:
        return NO_CANDIDATES, level
    evicts_its_own = any(victim.home is claim.queue for victim in victims)
    if level and (evicts_its_own or not claim.queue.is_at_top):  # else they cannot lower it
        [(account, amount)] = claim.usage
        for victim in victims:
            refund(victim.charges)
        level, _ = account.borrowing_level(amount)
        restore(victims)
    return (PREEMPT if evicts_its_own else RECLAIM), level


def _rank(queue: QueueState, mode: int, level: int) -> tuple[bool, int, int]:
    """Lower is better.

    Under PreemptionOverBorrowing, a resource that fits by borrowing thus ranks below one that needs an
    eviction. Kueue then takes the flavor for one that fits, and never evicts anything for it.
    """
    if queue.prefers_preemption:
        return mode == NO_CANDIDATES, level, mode
    return mode == NO_CANDIDATES, mode, level


def _fit_wins(queue: QueueState) -> bool:
    """Whether a flavor that fits beats any that needs evictions, so that those need not be judged."""
    return not (queue.stops_to_preempt or queue.prefers_preemption)


def _ends_scan(queue: QueueState, verdict: _Verdict) -> bool:
    if verdict.mode == NO_CANDIDATES or (verdict.mode != FIT and not queue.stops_to_preempt):
        return False
    return verdict.level == 0 or queue.stops_to_borrow


def _accept(nomination: Nomination, verdict: _Verdict, next_start: int) -> None:
    nomination.flavors += (verdict.flavor,)
    nomination.resume += (next_start,)
    if nomination.usage:
        amounts = {account.pair: amount for account, amount in (*nomination.usage, *verdict.usage)}
        nomination.usage = nomination.queue.charges(amounts)
    else:
        nomination.usage = verdict.usage
    if verdict.highest_level > nomination.level:
        nomination.level = verdict.highest_level
    if verdict.contested:
        nomination.contested = nomination.contested.union(verdict.contested)
    if verdict.mode != FIT:
        nomination.mode = PREEMPT


def _forget_pod_set(nomination: Nomination, failed: Demand) -> None:
    """A pod set of which one demand fails keeps no memory of the scans for its other demands."""
    if nomination.resume:
        first = next(
            index for index, other in enumerate(nomination.shape.demands) if other.parts is failed.parts
        )
        nomination.resume = nomination.resume[:first]


def _has_place_in_topology(nomination: Nomination) -> bool:
    refusal = nomination.shape.topology_refusal(nomination.flavors)
    if refusal and (refusals := nomination.workload.refusals):
        part, flavors, misfit = refusal
        refusals.last = nomination.shape.no_flavor_fits(part, part.per_pod)
        if not flavors:
            refusals.last = TurnedDown(misfit.reason, field=request_field(part.pod_set, part.per_pod))
        for name in flavors:
            refusals.reasons[name], refusals.shortfalls[name] = misfit
    return refusal is None


def _note_too_large(refusals: Refusals, account: Account, amount: Quantity) -> None:
    flavor, resource = account.pair
    needs, has = show(resource, amount), show(resource, account.maximum)
    if needs == has:
        needs = f"{show(resource, amount - account.maximum)} more than {has}"
    refusals.reasons[flavor] = f"the job needs {needs} {resource}, and the queue can have at most {has}"
    refusals.shortfalls[flavor] = unmet_share(amount, account.maximum)
