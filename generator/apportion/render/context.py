"""out/NAME/context.yaml: what the checks need to know that no manifest says, such as the size of a pool."""

from msgspec import Struct, to_builtins

from apportion.cluster.context import CohortFacts, Context, LoanFacts, PoolSize, QueueFacts
from apportion.kube.documents import to_yaml
from apportion.kube.fields import FieldPath
from apportion.kube.findings import Location
from apportion.kube.memo import by_value
from apportion.kube.quantity import Resources, spell
from apportion.kube.taints import spell_taint
from apportion.spec.environment import Environment
from apportion.spec.layers import Layers
from apportion.spec.quota.holders import budget_key


class ContextOrigin(Struct):
    """Leads from a key of the context to the line of the spec that set it."""

    layers: Layers

    def locate(self, path: FieldPath) -> Location:
        match path:  # all other keys are spelled as in the spec
            case ("replicas", namespaced_name, *_):
                path = ("spreads", str(namespaced_name).partition("/")[2], "replicas")
            case ("pools", pool, "node", *rest):
                path = ("pools", pool, "capacity", *rest)
            case ("pools", pool, "draining" | "held"):
                path = ("pools", pool, "state")
        return self.layers.locate(path)


def context_of(environment: Environment) -> Context:
    spec = environment.spec
    pools = {
        name: PoolSize(
            nodes=pool.nodes,
            min_nodes=pool.min_nodes,
            node=_spelled(pool.allocatable),
            set_aside=_spelled(pool.set_aside),
            labels=pool.labels,
            taints=[spell_taint(taint) for taint in pool.taints],
            draining=pool.draining,
            held=pool.entry.state == "held",
            price=pool.entry.price,
        )
        for name, pool in environment.pools.items()
    }
    replicas = {
        f"{spread.namespace}/{name}": spread.replicas
        for name, spread in spec.spreads.items()
        if spread.replicas is not None
    }
    ample = sorted({resource for pool in environment.pools.values() for resource in pool.ample})
    absent = spec.pools.keys() - environment.pools.keys()
    return Context(
        version=1,
        scheduler=spec.scheduler,
        sync=spec.sync.tool if spec.sync else None,
        versions=spec.versions,
        pools=pools,
        cohorts=_cohorts(environment),
        queues=_queues(environment),
        loans=_loans(environment),
        unmetered=spec.unmetered + ample,
        replicas=replicas,
        policies=spec.policies,
        expect={name: job for name, job in spec.expect.items() if job.pool not in absent},
        waivers=spec.waivers,
    )


def _cohorts(environment: Environment) -> dict[str, CohortFacts]:
    """Budgets, but not how much of each is used: that figure would make any two requests conflict in Git."""
    cohorts = {}
    for name, cohort in environment.spec.cohorts.items():
        budget = {
            pool: _spelled(environment.shares[pool].shares[budget_key(name)].resources)
            for pool in cohort.budget
            if pool in environment.pools
        }
        if cohort.owner or budget:
            cohorts[name] = CohortFacts(owner=cohort.owner, budget=budget)
    return cohorts


def _queues(environment: Environment) -> dict[str, QueueFacts]:
    teams = environment.layers.organisation.teams
    return {
        name: QueueFacts(owner=queue.owner, file=teams[name].file if name in teams else None)
        for name, queue in sorted(environment.spec.queues.items())
        if queue.owner or name in teams
    }


def _loans(environment: Environment) -> dict[str, LoanFacts]:
    return {
        name: LoanFacts(
            lender=loan.lender.name,
            borrower=loan.borrower.name,
            pool=loan.entry.pool,
            amount=_spelled(loan.resources),
            until=loan.entry.until,
            reason=loan.entry.reason,
        )
        for name, loan in sorted(environment.loans.items())
    }


def context_text(context: Context) -> str:
    return "".join(_section(key, value) for key, value in to_builtins(context).items())


@by_value
def _section(key: str, value: object) -> str:
    """Some, such as the file of each team, are the same in every environment."""
    return to_yaml({key: value})


def _spelled(resources: Resources) -> dict[str, str | int | float]:
    return {resource: spell(resource, amount) for resource, amount in resources.items()}
