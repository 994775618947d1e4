"""A snapshot of the user's own code: what keys their runs, and what every worker imports.

Workers import from the snapshot and never from disk, so an edit in mid-study cannot leak into
results stored under the old key, and no shared disk is needed.
"""

import ast
import importlib.abc
import importlib.util
import re
import site
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

import cloudpickle

from emostudy import components
from emostudy.digests import digest, library_version
from emostudy.study.fingerprint import fingerprint

DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")


@dataclass(frozen=True)
class Module:
    path: str
    source: bytes
    is_package: bool


@dataclass
class UserCode:
    folder: Path
    modules: dict[str, Module] = field(default_factory=dict)
    # Classes and functions that were passed as objects, such as a notebook's.
    objects: dict[str, Any] = field(default_factory=dict)
    pickled: bytes = b""
    # Per dotted name, a digest of all the code that it can reach.
    digests: dict[str, str] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        # The objects may refer to the modules, so they are unpickled only once those can be imported.
        return {**vars(self), "objects": None}

    def name_of(self, component: Any) -> str:
        """Takes a class or function into the snapshot, and returns what the study calls it."""
        own_name = getattr(component, "__name__", type(component).__name__).strip("<>")
        name = f"{component.__module__}.{own_name}"
        while self.objects.get(name, component) is not component:
            name += "_"
        self.objects[name] = component
        return name

    def gather(self, node: Any) -> None:
        """Reads the code behind every dotted name in a part of the study."""
        _uninstall()
        importlib.invalidate_caches()
        for name in set(dotted_names(node)):
            module, _, attribute = name.partition(".")
            if module == "__main__" and hasattr(sys.modules[module], attribute):
                self.objects.setdefault(name, getattr(sys.modules[module], attribute))
            reached: dict[str, Any] = {}
            needs = [name]
            if name in self.objects:
                reached[name], needs = fingerprint(self.objects[name])
            for need in needs:
                self._reach(need, reached)
            self.digests[name] = digest(reached)
        self.pickled = cloudpickle.dumps(self.objects)

    def digest_of(self, node: Any) -> list[str]:
        return [self.digests.get(name, "") for name in sorted(set(dotted_names(node)))]

    def install(self) -> None:
        """Makes this process import the user's modules from the snapshot."""
        if any(isinstance(each, _Importer) and each.key == self.digests for each in sys.meta_path):
            return
        _uninstall()
        for name in self.modules:
            sys.modules.pop(name, None)
        sys.meta_path.insert(0, _Importer(self.modules, self.digests))
        components.unimportable.update(
            cloudpickle.loads(self.pickled) if self.objects is None else self.objects
        )

    def _reach(self, dotted: str, reached: dict[str, Any]) -> None:
        top, *inner = dotted.split(".")
        if not top or top in sys.stdlib_module_names or top in ("emostudy", "__main__"):
            return
        spec = PathFinder.find_spec(top, [str(self.folder)])
        if spec is None or spec.origin is None:
            spec = _find_spec(top) or spec
        if spec and _is_installed(spec):
            reached[top] = _versions_of(top)
            return
        for part in [*inner, None]:
            if spec is None:
                return
            self._read(spec, reached)
            if part is None or spec.submodule_search_locations is None:
                return
            # Searched by its last name alone, since a namespace package's parent is not imported yet.
            name = f"{spec.name}.{part}"
            if spec := PathFinder.find_spec(part, list(spec.submodule_search_locations)):
                spec.name = name

    def _read(self, spec: ModuleSpec, reached: dict[str, Any]) -> None:
        if spec.name in reached:
            return
        reached[spec.name] = source = Path(spec.origin).read_bytes() if spec.origin else b""
        if spec.origin and not spec.origin.endswith(".py"):
            return
        is_package = spec.submodule_search_locations is not None
        self.modules[spec.name] = Module(spec.origin or spec.name, source, is_package)
        for name in _imports(source, spec.name if is_package else spec.name.rpartition(".")[0]):
            self._reach(name, reached)


def dotted_names(node: Any) -> Iterator[str]:
    if isinstance(node, str) and DOTTED_NAME.fullmatch(node):
        yield node
    elif isinstance(node, dict | list):
        for item in [*node, *node.values()] if isinstance(node, dict) else node:
            yield from dotted_names(item)


def _imports(source: bytes, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return  # Importing the module reports this, with its line.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package.split(".")[: len(package.split(".")) + 1 - node.level] if node.level else []
            start = ".".join(filter(None, [*parents, node.module]))
            yield from (f"{start}.{alias.name}" for alias in node.names)


def _find_spec(name: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(name)
    except ValueError:
        return None


def _is_installed(spec: ModuleSpec) -> bool:
    places: Iterable[str] = [spec.origin] if spec.origin else spec.submodule_search_locations or []
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    return any(Path(place).is_relative_to(library) for place in places for library in libraries)


@cache
def _versions_of(module: str) -> list[str | None]:
    names = [module] if library_version(module) else metadata.packages_distributions().get(module, [])
    return [library_version(name) for name in sorted(names)]


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    def __init__(self, modules: dict[str, Module], key: dict[str, str]) -> None:
        self.modules = modules
        self.key = key

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if name in self.modules else None

    def is_package(self, name: str) -> bool:
        return self.modules[name].is_package

    def get_filename(self, name: str) -> str:  # type: ignore[override]
        return self.modules[name].path

    def get_data(self, path: str) -> bytes:
        held = (module.source for module in self.modules.values() if module.path == path)
        return source if (source := next(held, None)) is not None else Path(path).read_bytes()


def _uninstall() -> None:
    for importer in [each for each in sys.meta_path if isinstance(each, _Importer)]:
        sys.meta_path.remove(importer)
        for name in importer.modules:
            if getattr(sys.modules.get(name), "__loader__", None) is importer:
                del sys.modules[name]
    components.unimportable.clear()
