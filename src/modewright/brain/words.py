"""The layout of a program: one row of 32-bit words that the forward pass runs from start to end.

It holds only the sensors and neurons that can change an action. After the header come:

- each input: its sensor, offset and scale;
- each neuron: its flags, its row, each link's source row, and `END`;
- each mode: the brain's own index of it, and the rows of its preference's and its outputs' sums;
- each task: where its modes start, and then where the last task's end;
- each action: its number of choices (0 if continuous), centre and half range;
- each action again: whether it is exempt from `hold` and `smoothing`.

Neurons are listed in waves that do not wait for one another. That gives the same values as the
brain's own order, and a processor can overlap them. Two to four neurons in a row whose first links
have the same sources leave those to a block, which stands before them: its flags, its number of
links, four neurons' rows, and each link's source row. It is dense if those begin with all the
inputs, in order; it can then pass over the inputs that are 0. If its neurons have no other links,
it does all their work, and they have no words of their own.

The weights stand apart, in the order in which they are used, so that brains of one topology can
share their words.

A program's memory has rows: the inputs, each neuron's value, each neuron's sum, and its own.
"""

# The rows of a program: its words, and for each place among the weights, a link's weight and index.
WORDS, WEIGHTS, LINKS = range(3)
# The header.
INPUTS, NEURONS, MODES, MODE_WORDS, CHOOSER, SCALES, MODES_AT, TASKS_AT, ACTIONS_AT = range(9)
WEIGHT_COUNT, HAS_DENSE_BLOCK, OWN_ROWS_AT, ROWS = range(9, 13)
# Human limits. `LIMITS_AT` is the first of their rows, and 0 in a brain that has none.
LIMITS_AT, REACTION, HOLD, SMOOTHING = range(13, 17)
# A `LockingBrain`'s locks and the first one's row, and where its gate's words and weights end.
LOCKS, FIRST_LOCK, GATE_END, GATE_WEIGHTS = range(17, 21)
# Where the words and weights of the switched outputs begin, and how many links each has, or 0.
# Those are the outputs of all modes, if they read the same sources and nothing reads them.
SWITCHED_AT, SWITCHED_WEIGHTS, SWITCHED_LINKS = range(21, 24)
HEADER = 24

# Its own rows: scratch, the mode that acts, and the one whose switched weights fill the next rows.
SCRATCH, MODE, LOADED_MODE, LOADED_WEIGHTS = range(4)
# The limits' rows: whether a step has been made, the delay line's oldest place, and the mode that
# is held with its steps left. Then come two such rows for each action, and the delay line.
BEGUN, OLDEST, HELD_MODE = range(3)
HELD_ACTIONS = 4

# The words before the links of a neuron, and of a block.
NEURON_WORDS, BLOCK_WORDS = 2, 6
# A neuron's flags. A link reads its value, a mode reads its sum, and a block has begun that.
BY_LINK, BY_MODE, IN_BLOCK = 1, 2, 4
# A block's flags. One of three neurons is added as four, with the last twice. With `BY_LINK`, it
# also squashes its sums.
PAIR, FOUR, DENSE = 8, 16, 32
# How the mode that acts is chosen.
ONLY_MODE, BY_TASK, BY_PREFERENCE = range(3)
