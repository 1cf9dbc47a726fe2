"""Every request and reply of the service. It needs only pydantic.

Requests refuse unknown keys. Replies accept them, so that a client can read a newer service's.
"""
