"""A figure, laid out for the room that it has and drawn in one format."""

from base64 import b64encode

from derive.document.plot import Plot
from derive.render.figures.lettering import Lettering
from derive.render.figures.plots import plot_scene
from derive.render.figures.scene import Scene, Size
from derive.render.figures.svg import svg
from derive.render.figures.tikz import tikz
from derive.render.figures.typst import typst
from derive.render.markup import Pen

USUAL_SCALE = 0.92  # of the labels, against the text round the figure


def scene_of(block: Plot, lettering: Lettering, room: Size) -> Scene:
    return plot_scene(block, lettering)


def drawn(block: Plot, lettering: Lettering, pen: Pen, room: Size) -> tuple[str, float]:
    """The drawing, and its height in the ems of the page."""
    scene = scene_of(block, lettering, room)
    scale = min(USUAL_SCALE, scene.scale_within(room))
    match pen:
        case "tikz":
            drawing = tikz(scene, lettering, scale)
        case "typst":
            drawing = typst(scene, lettering, scale)
        case "svg":
            drawing = svg([(scene, lettering, block.caption)], scale)
        case _:
            file = svg([(scene, lettering, block.caption)])
            drawing = "data:image/svg+xml;base64," + b64encode(file.encode()).decode()
    return drawing, scene.bounds.size.height * scale
