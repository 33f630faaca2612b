from tests.support.channels import bot, lay_out, open_shop  # noqa: F401
