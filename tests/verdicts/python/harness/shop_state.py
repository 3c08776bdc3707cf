"""A module of the application's, for the case that imports a global."""

ORDERS = []
