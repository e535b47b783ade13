"""Raw detector heads in, objects out."""

from .decoder import Decoder
from .forms import Family, Form
from .objects import Objects

__all__ = ["Decoder", "Family", "Form", "Objects"]
