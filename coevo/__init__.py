"""Give it a task; get back an Agent Skill that has been tested.

The names in `__all__` are the public API. Every other module may change in any release.
"""

import lazy_loader

# They are listed in __init__.pyi, and loaded on first use, so that the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
