"""Small files of the kinds that customers send."""

import base64
import io

from PIL import Image

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
HTML = b"<!doctype html><script>alert(1)</script>"
VOICE = b"OggS\0\x02" + bytes(60)


def photo(size=(40, 30), format="PNG"):
    Image.new("RGB", size, "teal").save(file := io.BytesIO(), format)
    return file.getvalue()


def attachment(name, data, type=""):
    """Return a file as the API takes it."""
    return {"name": name, "type": type, "data": base64.b64encode(data).decode()}
