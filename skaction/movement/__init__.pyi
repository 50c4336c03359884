from ._repetitions import find_repetitions as find_repetitions
