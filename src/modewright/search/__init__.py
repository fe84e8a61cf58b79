"""The search. It sees scores, and never a game's insides.

- `search.Search` is the whole of it, as `ask()` and `tell()`; its `state` is the checkpoint.
- `methods.METHODS` lists the methods: `papers` holds the papers', and `auto` our own.
- `mutation` and `construction` make brains, `selection` orders them, `matches` plays them, and
  `curriculum` moves a run through a game's stages.
"""
