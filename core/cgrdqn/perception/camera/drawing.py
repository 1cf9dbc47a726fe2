"""A frame with its boxes drawn on it."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from cgrdqn.perception.camera.boxes import Boxes
from cgrdqn.perception.camera.images import Pixels

_COLOURS = ("#f0e442", "#56b4e9", "#e69f00", "#00d69c", "#ff8fcb", "#ff6a3c")


def draw_boxes(pixels: Pixels, boxes: Boxes, names: Sequence[str]) -> Image.Image:
    image = Image.fromarray(pixels)
    line_px = max(1, round(min(image.size) / 500))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(6 + 4 * line_px)
    for box in reversed(range(len(boxes))):  # The most confident ends up on top.
        x1, y1, x2, y2 = boxes.corners_px[box].tolist()
        colour = _COLOURS[boxes.kind[box] % len(_COLOURS)]
        pen.rectangle((x1, y1, x2, y2), outline=colour, width=line_px)
        caption = f"{' '.join(names[boxes.kind[box]].split()):.30} {boxes.confidence[box]:.2f}"
        at, anchor = ((x1, y1), "ld") if y1 > 14 * line_px else ((x1, y2), "la")
        pen.text(at, caption, colour, font, anchor, stroke_width=1, stroke_fill="black")
    return image
