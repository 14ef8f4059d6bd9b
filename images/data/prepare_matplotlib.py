"""Makes matplotlib draw with Agg and start from a font list that is part of the image.

matplotlib keeps that list under the home folder, which is empty in every cell, and accepts no
other folder unless it is writable. So its one look-up is pointed at its own data folder.
"""

import importlib
from pathlib import Path

import matplotlib

data = Path(matplotlib.get_data_path())
with (data / "matplotlibrc").open("a") as settings:
    settings.write("\nbackend: Agg\n")

source = Path(matplotlib.__file__).with_name("font_manager.py")
source.write_text(source.read_text().replace("mpl.get_cachedir()", "mpl.get_data_path()"))
importlib.import_module("matplotlib.font_manager")
if not any(data.glob("fontlist-*.json")):
    raise SystemExit("matplotlib did not write its font list into the image")
