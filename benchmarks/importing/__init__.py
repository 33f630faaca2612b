"""The time and memory that `deskhand data import` takes."""
