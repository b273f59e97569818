"""Wheels that the tests build, so that the real installers work with no network."""

import sys
import zipfile
from importlib import metadata
from pathlib import Path

UV = Path(sys.executable).with_name("uv")
BUILT_BY_SETUPTOOLS = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'


def wheel(folder, name, version, requires=(), files=()):
    """Its module has a ``VERSION``, and a program of its name prints that and the Python's prefix."""
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    contents = {
        f"{name}/__init__.py": f"import sys\nVERSION = {version!r}\ndef main(): print(VERSION, sys.prefix)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        **dict(files),
    }
    return _pack(folder, name, version, contents)


def setuptools(folder):
    """The installed one, packed again."""
    package = metadata.distribution("setuptools")
    files = (file for file in package.files if file.suffix != ".pyc" and file.name not in ("RECORD", "INSTALLER"))
    return _pack(folder, "setuptools", package.version, {str(file): file.read_binary() for file in files})


def _pack(folder, name, version, contents):
    Path(folder).mkdir(parents=True, exist_ok=True)
    path, record = Path(folder, f"{name}-{version}-py3-none-any.whl"), f"{name}-{version}.dist-info/RECORD"
    with zipfile.ZipFile(path, "w") as archive:
        for inside, content in {**contents, record: "".join(f"{each},,\n" for each in (*contents, record))}.items():
            archive.writestr(inside, content)
    return path


def settings(folder):
    """A host's files, from its home folder, that give both installers no other index."""
    return {
        ".config/pip/pip.conf": f"[global]\nno-index = true\nfind-links = {folder}\n",
        ".config/uv/uv.toml": f'no-index = true\nfind-links = ["{folder}"]\n',
    }
