"""Turning plain Python into machine code that gives the same bits on any processor.

- `lanes`: arithmetic on a whole team at once, as plain NumPy, and `raw`: unchecked memory.
- `objects`: Python's own objects inside a kernel.
- `approximations`: tanh and trigonometry without the system's maths library.
- `kernel`: a function with all that it can `reach`, as machine code. That comes from the `cache`,
  through `linking`, or else from the `compiler`.
- Only the `compiler` and its parts import Numba: `lowering` compiles `lanes` and `raw`, `calling`
  compiles `objects`, `everyday` adds a few built-ins, and `guards` and `refusals` look for a user's
  `slips`, as the code runs and as it compiles.
"""
