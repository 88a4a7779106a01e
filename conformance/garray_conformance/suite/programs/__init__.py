"""The program level: the promises of the design, tested through the front-end."""
