"""Wiring only. Modules here import the product inside their commands, so that --help is instant."""
