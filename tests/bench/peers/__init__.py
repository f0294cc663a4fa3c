"""The tools that shapesat is measured against, and the plain graphs that they are given."""
