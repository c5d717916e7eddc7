"""A shapefile or a GeoPackage as GeoJSON's dicts, through pyogrio and Shapely."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numpy.typing import NDArray

from segment.base.contents import crs_member
from segment.base.errors import InvalidValue
from segment.base.wording import listing
from segment.io.sidecars import sidecars_of

# GDAL picks its driver by the content, and some of its formats name other files or addresses to fetch.
_SIGNATURES = {".shp": ("shapefile", b"\0\0\x27\x0a"), ".gpkg": ("GeoPackage", b"SQLite format 3\0")}


def read_gis_file(path: Path, notices: list[str]) -> dict[str, Any]:
    kind, signature = _SIGNATURES[path.suffix.lower()]
    with path.open("rb") as file:
        start = file.read(28)
    if not start.startswith(signature):
        raise InvalidValue(f"{path.name} is not a {kind}")
    if kind == "shapefile":
        _check_shapefile(path, start)
    try:
        import pyogrio
        import shapely
    except ImportError:
        raise InvalidValue(
            f'a {kind} needs the extra "gis": in the project\'s folder, run pip install ".[gis]"; '
            f"or save {path.name} as GeoJSON"
        ) from None
    try:
        with _plainly_named(path.absolute()) as source:
            layer = _layer(pyogrio.list_layers(source), path.name)
            info = pyogrio.read_info(source, layer)
            meta, fids, shapes, fields = pyogrio.raw.read(
                source, layer, force_2d=True, return_fids=True, datetime_as_string=True
            )
        geometries = shapely.from_wkb(shapes, on_invalid="fix")
    except InvalidValue:
        raise
    except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        raise InvalidValue(f"cannot read {path.name}: {error}") from error
    if kind == "shapefile" and not len(fields):
        notices.append(f"{path.stem}.dbf is missing or damaged, so the features have no properties")
    # A GeoPackage keeps its key apart from the other fields, but a GIS shows it as one of them.
    columns = {info["fid_column"]: fids.tolist()} if info["fid_column"] else {}
    columns |= dict(zip(meta["fields"], map(_values, fields, meta["dtypes"]), strict=True))
    features = [
        {
            "properties": {name: values[row] for name, values in columns.items()},
            "geometry": geometry and geometry.__geo_interface__,
        }
        for row, geometry in enumerate(geometries)
    ]
    # A GeoPackage must name some system, so one that has none names "undefined".
    crs = meta["crs"] if meta["crs"] and '["undefined' not in meta["crs"].lower() else None
    return {"type": "FeatureCollection", "features": features, **crs_member(crs)}


def _check_shapefile(path: Path, header: bytes) -> None:
    """GDAL reads on past the end of a cut file, and gives features without their shapes."""
    if path.stat().st_size < 2 * int.from_bytes(header[24:]):  # its length, in words of 16 bits
        raise InvalidValue(f"{path.name} is truncated")
    if not any(name.lower().endswith(".shx") for name in sidecars_of(path)):
        raise InvalidValue(f"cannot read {path.name} without {path.stem}.shx; copy all of its files")


@contextmanager
def _plainly_named(path: Path) -> Iterator[Path]:
    """The file, or a copy of it if pyogrio would take its path for a URL's parts or a place in an archive."""
    if set(str(path)).isdisjoint("!#?;"):
        yield path
        return
    with TemporaryDirectory() as folder:
        for part in (path, *map(Path, sidecars_of(path))):
            shutil.copyfile(part, Path(folder, f"copy{part.suffix.lower()}"))
        yield Path(folder, f"copy{path.suffix.lower()}")


def _layer(layers: NDArray[Any], title: str) -> str:
    """The one that may hold polygons. Tables, such as a GIS's styles, have no geometry."""
    names = [name for name, kind in layers if kind and "Point" not in kind and "LineString" not in kind]
    if not names:
        raise InvalidValue(f"{title} has no polygon; points and lines hold no pixels")
    if len(names) > 1:
        raise InvalidValue(
            f"{title} has several layers of polygons ({listing(map(repr, names))}); "
            "save the one you mean by itself, as ogr2ogr out.gpkg FILE LAYER does"
        )
    return str(names[0])


def _values(field: NDArray[Any], declared: str) -> list[Any]:
    """Whole numbers and bools arrive as floats if some of them are missing."""
    restore = bool if declared == "bool" else int if declared.startswith("int") else None
    values: list[Any] = field.tolist()
    return [restore(value) if value == value else None for value in values] if restore else values
