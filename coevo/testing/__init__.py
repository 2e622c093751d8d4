"""Running all that skills carry to check them: tests, cases, frozen suites and trigger sets."""
