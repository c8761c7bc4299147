"""Finding ids among known ones by their hashes. Candidates are compared as text, so a collision changes nothing."""

from functools import cached_property

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, order_of, starts_of, stretches


def hash_ids(ids: pl.Series) -> Array:
    """40 bits for each id."""
    return (ids.hash().to_numpy() >> np.uint64(24)).view(np.int64)


def pair_keys(query: Array, hashes: Array) -> Array:
    """A hash of (query, document). The query takes the high bits, so that its keys sort together."""
    keys = query << 40
    keys |= hashes
    return keys


class Index:
    """Known ids, each within its query if `query` is given."""

    def __init__(self, ids: pl.Series, query: Array | None = None) -> None:
        keys = hash_ids(ids) if query is None else pair_keys(query, hash_ids(ids))
        self._ids, self._rows = ids, keys.argsort().astype(np.int32)
        self._keys = keys[self._rows]

    def may_repeat(self) -> bool:
        return bool((self._keys[1:] == self._keys[:-1]).any())

    @cached_property
    def _sieve(self) -> Array:
        """Whether any known hash ends in these bits. Most unknown ids stop here."""
        sieve = np.zeros(1 << min(max((16 * len(self._keys)).bit_length(), 10), 22), bool)
        sieve[self._keys & (len(sieve) - 1)] = True
        return sieve

    @cached_property
    def _buckets(self) -> tuple[int, int, Array]:
        """The keys by their high bits: how many low ones to drop, the first bucket's number, and each one's start."""
        low, high = int(self._keys[0]), int(self._keys[-1])
        shift = ((high - low) // len(self._keys)).bit_length() - 1 if high - low >= len(self._keys) else 0
        return shift, low >> shift, starts_of(np.bincount((self._keys >> shift) - (low >> shift))).astype(np.int32)

    def _first_at_least(self, wanted: Array) -> Array:
        """As a binary search gives. Hashes spread evenly, so most are found within a step or two of their bucket."""
        keys = self._keys
        if min(len(wanted), len(keys)) < 2000:
            return keys.searchsorted(wanted)
        shift, first, starts = self._buckets
        at = starts.take((wanted >> shift) - first, mode="clip").astype(np.int64)
        for _ in range(2):
            at += keys.take(at, mode="clip") < wanted
        behind = (keys.take(at, mode="clip") < wanted).nonzero()[0]
        at[behind] = keys.searchsorted(wanted[behind])
        return at

    def find(self, ids: pl.Series, hashes: Array, query: Array | None = None) -> tuple[Array, Array]:
        """Which of these ids are known, and the row of each."""
        keys, rows = self._keys, self._rows
        asked = self._sieve.take(hashes & (len(self._sieve) - 1)).nonzero()[0]
        wanted = hashes[asked] if query is None else pair_keys(query[asked], hashes[asked])
        at = self._first_at_least(wanted)
        found = [(asked[:0], asked[:0])]
        while len(asked):  # a second turn is for ids whose key another known one shares
            same = ((keys.take(at, mode="clip") == wanted) & (at < len(keys))).nonzero()[0]
            asked, wanted, at = asked[same], wanted[same], at[same]
            equal = (ids.gather(asked) == self._ids.gather(rows[at])).to_numpy()
            found.append((asked[equal], rows[at[equal]]))
            asked, wanted, at = asked[~equal], wanted[~equal], at[~equal] + 1
        return np.concatenate([part[0] for part in found]), np.concatenate([part[1] for part in found])

    def rows_of(self, ids: pl.Series, query: Array | None = None) -> Array:
        """Each id's row, or -1."""
        asked, found = self.find(ids, hash_ids(ids), query)
        rows = np.full(len(ids), -1)
        rows[asked] = found
        return rows


def _coded_stretches(ids: pl.Series) -> tuple[pl.Series, Array, Array | None]:
    """The distinct ids, where the stretches of equal ones start, and each stretch's id unless each has its own."""
    heads, starts = stretches(ids)
    if all_differ(heads):
        return heads, starts, None
    distinct = heads.unique(maintain_order=True)
    return distinct, starts, heads.cast(pl.Enum(distinct)).to_physical().to_numpy()


def all_differ(ids: pl.Series) -> bool:
    hashes = np.sort(ids.hash().to_numpy())
    return not (hashes[1:] == hashes[:-1]).any() or ids.n_unique() == len(ids)


def encode(ids: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct ids in order of first appearance, and each row's place among them."""
    distinct, starts, codes = _coded_stretches(ids)
    return distinct, (np.arange(len(distinct)) if codes is None else codes.astype(np.int64)).repeat(np.diff(starts))


def grouped(ids: pl.Series) -> tuple[pl.Series, Array, Array | None]:
    """The distinct ids, where each one's rows start once they stand together, and the order that makes them, if any."""
    distinct, starts, codes = _coded_stretches(ids)
    if codes is None:
        return distinct, starts, None
    codes = codes.repeat(np.diff(starts))
    return distinct, starts_of(np.bincount(codes)), order_of(codes)
