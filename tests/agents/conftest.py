from tests.support.channels import bot, lay_out  # noqa: F401
