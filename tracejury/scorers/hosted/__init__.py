"""Scorers behind an HTTP service: one module a service, over one client."""
