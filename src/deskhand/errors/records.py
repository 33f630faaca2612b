"""The record store raises these errors."""

from deskhand.errors.base import DeskhandError


class CollectionNotAllowed(DeskhandError):
    """The collection is in neither of the agent's lists."""

    code = "collection_not_allowed"


class CollectionReadOnly(DeskhandError):
    """The agent may read the collection but not write to it."""

    code = "collection_read_only"


class SavingDisabled(DeskhandError):
    """The project's saving switch is off."""

    code = "saving_disabled"


class QuotaExceeded(DeskhandError):
    """The write would take the project past its quota."""

    code = "quota_exceeded"


class InvalidCollection(DeskhandError):
    """The name cannot be a collection's."""

    code = "invalid_collection"


class InvalidKey(DeskhandError):
    """The text cannot be a key."""

    code = "invalid_key"


class InvalidJson(DeskhandError):
    """The value is not JSON."""

    code = "invalid_json"


class ValueTooLarge(DeskhandError):
    """The value is too long or too deeply nested."""

    code = "value_too_large"


class SchemaViolation(DeskhandError):
    """The value does not fit the collection's schema."""

    code = "schema_violation"


class WriteOnce(DeskhandError):
    """The key is taken, in a collection that refuses overwrites."""

    code = "write_once"


class UnknownKey(DeskhandError):
    """The key is not in the collection that `keys_from` names."""

    code = "unknown_key"


class VersionConflict(DeskhandError):
    """The record is no longer at the version that the caller saw."""

    code = "version_conflict"


class WriteDeclined(DeskhandError):
    """One write of a transaction could not take effect, so none did."""

    code = "write_declined"


class CustomerRequired(DeskhandError):
    """An `own_only` collection was written to with no customer."""

    code = "customer_required"


class NotYourRecord(DeskhandError):
    """The key is held by a record that is not this customer's."""

    code = "not_your_record"


class CustomerErased(DeskhandError):
    """The customer was erased after this work began, or is being erased."""

    code = "customer_erased"

    @classmethod
    def meanwhile(cls) -> "CustomerErased":
        return cls(
            "The customer was erased after this work began, so nothing of theirs was saved. "
            "New work is taken once the erasure has ended."
        )


class InvalidFile(DeskhandError):
    """A file to import or to restore is damaged, ambiguous or of another kind."""

    code = "invalid_file"
