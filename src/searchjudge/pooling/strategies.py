"""The order in which to judge a pool."""

import numpy as np

from searchjudge.data.arrays import Array, places
from searchjudge.pooling.candidates import Pool


def choose(
    pool: Pool,
    strategy: str,
    grades: Array,
    pending: Array,
    budget: int | None,
    seed: int,
    top: float = 1,
    labels: Array | None = None,
) -> Array:
    """The unjudged pairs to judge next, most wanted first. Their `grades` are NaN, and they are not `pending`."""
    is_open = np.isnan(grades) & ~pending
    budget = min(budget or len(pool), int(is_open.sum()))
    if not budget:
        return np.zeros(0, np.int64)
    if strategy == "adaptive":
        from searchjudge.pooling.adaptive import most_telling
        from searchjudge.pooling.model import GradeModel

        return most_telling(GradeModel(pool, grades, top, labels), budget, pending, seed)
    rng = np.random.default_rng(seed)
    if strategy == "maxmean":
        return _max_mean(pool, grades, is_open, budget, rng)
    lateness = pool.best_rank() if strategy == "depth" else -pool.total(0.8**pool.rank).round(12)
    order = np.lexsort((rng.random(len(pool)), lateness))
    return order[is_open[order]][:budget]


def _max_mean(pool: Pool, grades: Array, is_open: Array, budget: int, rng: np.random.Generator) -> Array:
    """Queries take turns. Each takes the top unjudged result of its run with the best (1 + relevant) / (2 + judged).

    A pair that was chosen but has no grade yet counts as half relevant.
    """
    within = pool.rank <= pool.depth
    pair, rank = pool.pair[within], pool.rank[within]
    arm = pool.query[pair] * pool.runs + pool.run[within]
    order = np.lexsort((rank, arm))
    pair, arm = pair[order], arm[order]
    queries = len(pool.starts) - 1
    credit, chosen = np.where(np.isnan(grades), 0.5 * ~is_open, grades >= 1), []
    done, luck = np.bincount(pool.query, ~is_open), rng.random(queries * pool.runs) * 1e-9
    while budget:
        mean = (1 + np.bincount(arm, credit[pair], len(luck))) / (2 + np.bincount(arm, ~is_open[pair], len(luck)))
        heads = is_open[pair].nonzero()[0]
        heads = heads[places(arm[heads]) == 1]
        heads = heads[np.lexsort((-(mean + luck)[arm[heads]], arm[heads] // pool.runs))]
        picks = pair[heads[places(arm[heads] // pool.runs) == 1]]
        turn = done[pool.query[picks]]
        picks = rng.permutation(picks[turn == turn.min()])[:budget]
        chosen.append(picks)
        credit[picks], is_open[picks], budget = 0.5, False, budget - len(picks)
        done[pool.query[picks]] += 1
    return np.concatenate(chosen)
