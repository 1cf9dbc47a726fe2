"""The cgrdqn command: one thin module a subcommand."""
