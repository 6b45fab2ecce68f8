"""The headline figures: default settings, from files to a closed result. Each subject's module has `rows(setup)`."""
