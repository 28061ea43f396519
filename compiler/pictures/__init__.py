"""Pictures of lineage and circuits."""

from .picture import Picture, picture_of, preview

__all__ = ["Picture", "picture_of", "preview"]
