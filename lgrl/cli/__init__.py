"""The subcommands. They parse arguments and print results; the lower layers implement the logic."""
