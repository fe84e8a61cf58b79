"""A trial's own random numbers: a hash of its seed and of how many it has drawn."""

from typing import Any

_WORD = 0xFFFFFFFF


def random(state: Any) -> float:
    """A uniform number from 0 up to 1."""
    state.draws += 1
    return _scramble((_scramble(state.seed) + _scramble(state.draws ^ _WORD)) & _WORD) / 2**32


def random_between(state: Any, low: float, high: float) -> float:
    return low + (high - low) * random(state)


def random_below(state: Any, count: int) -> int:
    """A uniform whole number from 0 to `count - 1`."""
    return int(random(state) * count)


def _scramble(word: int) -> int:
    # The multipliers fit 31 bits, so that nothing overflows, compiled or not.
    word = ((word ^ (word >> 16)) * 0x21F0AAAD) & _WORD
    word = ((word ^ (word >> 15)) * 0x735A2D97) & _WORD
    return word ^ (word >> 15)
