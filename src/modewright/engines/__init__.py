"""Games that play in a program of their own, such as Godot. Brains go to it, and scores come back.

- `game.load_engine` turns `engine:DIR` into a `GameSpec`, from what the engine declares.
- `project` reads `DIR/modewright.toml` and builds the game. `process` runs one of its commands.
- `connection` is a running engine, and the messages to and from it. `backends.engine` plays on it.
- `starters/` has each engine's library and a small game, which `modewright.starters` writes out.
"""
