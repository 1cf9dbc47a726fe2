"""What operators send to the service and get back: tokens, overrides, policies, answers and tables."""
