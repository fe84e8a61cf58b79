"""How the name of an outside environment begins."""

GYM, PETTINGZOO = "gym:", "pettingzoo:"


def is_environment(source: object) -> bool:
    return isinstance(source, str) and source.startswith((GYM, PETTINGZOO))
