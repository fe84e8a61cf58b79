import numpy as np

TABLE = np.arange(6.0).reshape(2, 3)


def look_up(index):
    return TABLE[1, index]  # module_index
