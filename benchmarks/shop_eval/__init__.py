"""Scenarios of a tea shop and a clinic, for any model. A model wrote and labelled them."""
