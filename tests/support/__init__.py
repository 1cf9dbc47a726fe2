"""Servers, reference implementations and stand-in networks that tests share."""
