"""Turning plain Python into machine code that gives the same bits on any processor.

For other packages, and without importing Numba:

- `kernel`: a function with all its `dependencies`, as machine code from the `cache` or `compiler`.
- `lanes`: arithmetic on a whole team at once, as plain NumPy.
- `approximations`: tanh and trigonometry without the system's maths library.
- `addresses`: a call from one kernel to another.
- `mistakes`: the words for a game's errors.

The `compiler` takes `lanes` from `intrinsics`, and sends a user's functions through the
`pipeline`. There `semantics` gives Python's meaning where Numba has another, `optionals` does so
for None, `refusals` stops code that is wrong on any input, and `guards` adds the checks that are
made as it runs.
"""
