"""A finished figure as plain data, so that it can be drawn again on a user's own axes.

A *sketch* has a figure's lines, shapes, pictures and text in the coordinates of its data. It leaves
out the sizes of the figure and its fonts, which are then the user's.
"""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PathCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.image import AxesImage, imread, imsave
from matplotlib.lines import AxLine, Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.text import Annotation
from matplotlib.ticker import FixedLocator, NullLocator
from matplotlib.transforms import IdentityTransform, blended_transform_factory

Sketch = dict[str, Any]

_LINE = "linestyle", "linewidth", "drawstyle", "alpha"
_MARKER = "marker", "markersize", "markeredgewidth", "fillstyle", "markevery"
_TEXT = "horizontalalignment", "verticalalignment", "rotation", "rotation_mode"
_WORDS = "label", "ticks", "text", "title"
# Names come from users, and a "$" in one is not mathematics.
_PLAIN: dict[str, Any] = {"parse_math": False}


def sketch(figure: Figure) -> Sketch:
    """Call it within the figure's `style.canvas`."""
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    key = [
        {"label": text.get_text(), **_look(handle)}
        for legend in legends
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True)
    ]
    return {"panels": [_panel(axes) for axes in figure.axes], "key": key}


def redraw(sketched: Sketch, ax: Axes) -> None:
    """A sketch of several panels is laid out within ``ax``, whose own frame is hidden."""
    panels = sketched["panels"]
    for panel in panels:
        _draw_panel(panel, ax if len(panels) == 1 else ax.inset_axes(panel["place"]))
    if len(panels) > 1:
        ax.set_axis_off()
    # Every entry of the key gets a line with its label, so that the user can remake the legend.
    labelled = {line.get_label(): line for line in ax.lines}
    lines = [
        labelled.get(entry["label"]) or ax.add_line(Line2D([], [], **entry))
        for entry in sketched["key"]
    ]
    for text in ax.legend(handles=lines).get_texts() if lines else ():
        text.set(**_PLAIN)


def relabelled(part: Any, labels: Mapping[str, str], is_text: bool = False) -> Any:
    """A copy of a sketch, or of a part of one, in which each of the `labels` has its new text."""
    if isinstance(part, dict):
        return {key: relabelled(each, labels, key in _WORDS) for key, each in part.items()}
    if isinstance(part, list):
        return [relabelled(each, labels, is_text) for each in part]
    return labels.get(part, part) if is_text else part


def _properties(artist: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(artist, f"get_{name}")() for name in names}


def _look(artist: Any) -> dict[str, Any]:
    """Keywords for a line that looks like this one, or like this shape in a legend."""
    if isinstance(artist, Line2D):
        return _properties(artist, *_LINE, *_MARKER) | {"color": to_rgba(artist.get_color())}
    if isinstance(artist, LineCollection):
        return {"color": artist.get_color()[0]}
    return {"color": np.reshape(artist.get_facecolor(), (-1, 4))[0], "linewidth": 6}


def _panel(axes: Axes) -> Sketch:
    marks = [*axes.images, *axes.collections, *axes.patches, *axes.lines, *axes.texts]
    return {
        "place": axes.get_position().bounds,
        "title": axes.get_title(),
        "has_frame": axes.axison,
        "axes": [_axis(axes.xaxis), _axis(axes.yaxis)],
        "marks": [_mark(each, axes) for each in marks if each.get_visible()],
    }


def _axis(axis: Any) -> Sketch:
    scale, locator, ticks = axis.get_transform(), axis.get_major_locator(), None
    if isinstance(locator, FixedLocator | NullLocator):
        ticks = [places := list(locator()), axis.get_major_formatter().format_ticks(places)]
    return {
        "label": axis.get_label_text(),
        "scale": axis.get_scale() if axis.get_scale() in ("log", "symlog") else "linear",
        "settings": {n: getattr(scale, n) for n in ("linthresh", "linscale") if hasattr(scale, n)},
        "limits": axis.get_view_interval(),
        "ticks": ticks,
    }


def _mark(artist: Any, axes: Axes) -> Sketch:
    """``in_data`` says of x and of y whether it is in the data's units, or a share of the axes."""
    transform, look = artist.get_transform(), _properties(artist, "zorder", "clip_on")
    mark: Sketch
    if isinstance(artist, AxLine):
        points = {"xy2": artist.get_xy2(), "slope": artist.get_slope()}
        return {"kind": "axline", "xy": artist.get_xy1(), "look": _look(artist) | points}
    if isinstance(artist, Line2D):
        mark = {"kind": "line", "xy": artist.get_xydata()}
        look |= _look(artist) | {"label": artist.get_label()}
    elif isinstance(artist, AxesImage):
        imsave(
            png := BytesIO(),
            artist.to_rgba(np.ma.asarray(artist.get_array()), bytes=True),
            format="png",
        )
        mark = {"kind": "image", "png": b64encode(png.getvalue()).decode()}
        look |= {
            "extent": artist.get_extent(),
            "origin": artist.origin,
            "aspect": axes.get_aspect(),
        }
    elif isinstance(artist, Collection):
        artist.update_scalarmappable()
        mark = {"kind": "shapes", "paths": [_path(each) for each in artist.get_paths()]}
        look |= _properties(artist, "facecolor", "edgecolor", "linewidth")
        if isinstance(artist, PathCollection):  # the dots of a scatter plot
            transform = artist.get_offset_transform()
            look |= {
                "offsets": np.ma.filled(artist.get_offsets(), np.nan),
                "sizes": artist.get_sizes(),
            }
    elif isinstance(artist, Patch):
        transform = artist.get_data_transform()
        path = artist.get_patch_transform().transform_path(artist.get_path())
        mark = {"kind": "patch", "paths": [_path(path)]}
        look |= _properties(artist, "facecolor", "edgecolor", "linewidth", "linestyle")
    else:
        size = artist.get_fontsize() / rcParams["font.size"]
        mark = {
            "kind": "text",
            "text": artist.get_text(),
            "size": size,
            "xy": artist.get_position(),
        }
        look |= _properties(artist, *_TEXT)
        if isinstance(artist, Annotation):
            transform, mark["xy"] = axes.transData, artist.xy
            look |= {"xytext": artist.xyann, "textcoords": artist.anncoords}
    return mark | {"look": look, "in_data": transform.contains_branch_separately(axes.transData)}


def _path(path: Path) -> Sketch:
    return {"vertices": path.vertices, "codes": path.codes}


def _draw_panel(panel: Sketch, axes: Axes) -> None:
    for mark in panel["marks"]:
        _draw_mark(mark, axes)
    for name, axis in zip("xy", panel["axes"], strict=True):
        getattr(axes, f"set_{name}scale")(axis["scale"], **axis["settings"])
        if axis["ticks"]:
            getattr(axes, f"set_{name}ticks")(*axis["ticks"], **_PLAIN)
            getattr(axes, f"{name}axis").set_minor_locator(NullLocator())
        elif axis["scale"] == "linear":
            getattr(axes, f"{name}axis").get_major_locator().set_params(nbins=5)
        getattr(axes, f"set_{name}lim")(axis["limits"])
        getattr(axes, f"set_{name}label")(axis["label"], **_PLAIN)
    if panel["title"]:
        axes.set_title(panel["title"], size="small", **_PLAIN)
    if not panel["has_frame"]:
        axes.set_axis_off()


def _draw_mark(mark: Sketch, axes: Axes) -> None:
    kind, look = mark["kind"], dict(mark["look"])
    if kind == "axline":
        axes.axline(mark["xy"], **look)
        return
    x, y = (axes.transData if is_data else axes.transAxes for is_data in mark["in_data"])
    where = x if x is y else blended_transform_factory(x, y)
    paths = [Path(_points(each["vertices"]), each["codes"]) for each in mark.get("paths", ())]
    if kind == "line":
        axes.add_line(Line2D(*_points(mark["xy"]).T, transform=where, **look))
    elif kind == "image":
        axes.imshow(imread(BytesIO(b64decode(mark["png"]))), interpolation="nearest", **look)
    elif kind == "patch":
        axes.add_patch(PathPatch(paths[0], transform=where, **look))
    elif kind == "text":
        size = mark["size"] * rcParams["font.size"]
        axes.annotate(mark["text"], mark["xy"], xycoords=where, size=size, **look, **_PLAIN)
    elif "offsets" in look:
        look |= {"offsets": _points(look["offsets"]), "offset_transform": where}
        axes.add_collection(PathCollection(paths, transform=IdentityTransform(), **look))
    else:
        axes.add_collection(PathCollection(paths, transform=where, **look))


def _points(pairs: Any) -> np.ndarray:
    """In JSON, NaN has become None."""
    return np.array(pairs, float).reshape(-1, 2)
