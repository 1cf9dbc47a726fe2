"""From a fleet's state to an explained schedule."""
