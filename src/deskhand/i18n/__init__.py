"""Deskhand's own words in English, Russian and Thai."""

from deskhand.i18n.catalogs import LANGUAGES, N_, language_of, translations

__all__ = ["LANGUAGES", "N_", "language_of", "translations"]
