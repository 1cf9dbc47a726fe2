"""Flying a survey from docks: the standing plan, leave to launch, and operators' directives."""
