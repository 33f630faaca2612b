"""Birchfield Clinic is the second business: an ordinary project, and its tasks."""
