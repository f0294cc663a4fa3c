"""Lets `torch.export` and `torch.compile` ask shapesat about sizes. See docs/torch.md."""

from ._hook import Hook, disable, enable

__all__ = ["Hook", "disable", "enable"]
