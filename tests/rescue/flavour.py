import os

FLAVOUR = os.environ.get("FLAVOUR", "first")
