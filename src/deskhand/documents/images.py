"""Makes a photo fit for a model: upright, small enough for every provider, and a plain JPEG."""

import io

from deskhand.errors import UnsupportedContent

_LONGEST_SIDE = 1568
_MOST_PIXELS = 110_000_000


def as_small_jpeg(data: bytes, longest_side: int = _LONGEST_SIDE) -> bytes:
    """Run this in a worker, since decoding takes time and memory."""
    from PIL import Image, ImageOps

    Image.MAX_IMAGE_PIXELS = _MOST_PIXELS
    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "GIF", "WEBP")) as opened:
            opened.thumbnail((longest_side, longest_side))
            upright = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise UnsupportedContent("The image is damaged or too large.") from None
    # Without a background, dark text on a transparent one would come out all black.
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    flat.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()
