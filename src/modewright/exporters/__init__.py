"""A brain as one file for a game engine: C, C#, GDScript, JavaScript, Python or ONNX.

- `formats.export` is the one public call, and `model` what every format is written from.
- `source` writes the `languages` through `steps` and `templates/`, which the engines' libraries
  share. `onnx_graph` writes ONNX.
- `header` is the opening comment, and `trace` a recording to check an engine's sensors against.
"""

from modewright.exporters.formats import export

__all__ = ["export"]
