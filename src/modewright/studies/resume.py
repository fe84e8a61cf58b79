from modewright.studies.study import resume

__all__ = ["resume"]
