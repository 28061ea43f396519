"""Records of generated entities, with a matcher's calibrated scores for candidate pairs."""

from __future__ import annotations

import numpy as np

SOURCES = 5


def scored_records(count: int, dense: int = 0, seed: int = 0) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The tables `record` and `match`. An entity has one record in each of up to five sources.

    Candidates are most pairs within an entity, and a few between entities with neighbouring names. In each of `dense`
    blocks of 16 records, which share a common name, every pair of different sources is a weak candidate.
    """
    rng = np.random.default_rng(seed)
    entity = np.repeat(np.arange(count), np.minimum(rng.geometric(0.45, count), SOURCES))[:count]
    ids = np.arange(count)
    source = (ids - np.searchsorted(entity, entity) + rng.integers(0, SOURCES, count)[entity]) % SOURCES
    block = np.where((ids % 1000 < 16) & (ids < 1000 * dense), ids // 1000, -1 - ids)
    left = np.tile(ids, 15)
    right = left + np.arange(1, 16).repeat(count)
    left, right = left[right < count], right[right < count]
    true, crowded = entity[left] == entity[right], block[left] == block[right]
    chance = np.where(true, 0.85, np.where(right - left <= 4, 0.04, 0))
    kept = (crowded | (rng.random(len(left)) < chance)) & (source[left] != source[right])
    score = np.where(true, rng.beta(8, 1.5, len(left)), rng.beta(1.2, np.where(crowded, 30, 6)))
    record = {"id": ids, "source": source, "amount": rng.integers(1, 50, count)}
    return record, {"left": left[kept], "right": right[kept], "p": score[kept]}
