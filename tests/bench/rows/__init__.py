"""A module here is a benchmark of the same name. It defines `measure(setup: Setup) -> list[Row]`."""
