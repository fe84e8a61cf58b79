from modewright.jit.lanes import float_at, store

__all__ = ["float_at", "store"]
