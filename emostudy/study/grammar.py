"""Parses steps and searched values into a template and the dimensions of its space."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from emostudy import components
from emostudy.errors import InputError, KeyPath, did_you_mean
from emostudy.search.space import Dimension, Parent, is_same_option
from emostudy.study.compare import describe, labels_for
from emostudy.study.ranges import NOT_SEARCHABLE, RANGES, read_range
from emostudy.study.signatures import SEARCH_METHODS, Parameter, is_network, kind_of, signature_of
from emostudy.study.template import Choice, Range, Step, extremes, is_searched

SEARCH_KEYS = {"optimizer": "optimizer", "pruner": "prune"}


def _split_component(node: Any, key: KeyPath) -> tuple[str, Any]:
    if isinstance(node, str):
        return node, None
    if isinstance(node, dict) and len(node) == 1:
        return next(iter(node.items()))
    hint = " Are its parameters indented under its name?" if isinstance(node, dict) and node else ""
    raise InputError(f"a component is `name` or `{{name: {{parameters}}}}`, not {node!r}.{hint}", key)


def predictions_file(pipeline: Any) -> Path | None:
    """Where the pipeline is nothing but another method's results."""
    match pipeline:
        case [only]:
            return predictions_file(only)
        case {"predictions": str(path), **others} if path and not others:
            return Path(path)
    return None


def _is_open(node: Any) -> bool:
    """Whether something in a value of the study file is searched."""
    if isinstance(node, dict):
        return bool(node.keys() & {"choice", *RANGES}) or set(node) == {"same"} or _is_open([*node.values()])
    return isinstance(node, list) and any(map(_is_open, node))


class Parser:
    """Reads one arm. `dimensions` gathers what it searches, but for vectors that the data sizes."""

    def __init__(self) -> None:
        self.dimensions: list[Dimension] = []
        self._names: list[str] = []
        # What `same` may name.
        self._values: dict[str, Range | Choice] = {}

    def _unique(self, name: str) -> str:
        self._names.append(name)
        repeats = self._names.count(name)
        return name if repeats == 1 else f"{name}#{repeats}"

    def value(self, node: Any, name: str, key: KeyPath, parent: Parent = None, default: tuple = ()) -> Any:
        if isinstance(node, list):
            return [self.value(item, f"{name}.{at}", (*key, at), parent) for at, item in enumerate(node)]
        if not isinstance(node, dict):
            return node
        if "choice" in node:
            return self._choice(node, name, key, parent, default, of_steps=False)
        if any(form in node for form in RANGES):
            return self._range(node, name, key, parent, default)
        if set(node) == {"same"}:
            return self._same(node["same"], name, (*key, "same"), parent, default)
        for form, bounds in node.items():
            hint = did_you_mean(form, [*RANGES, "choice", "compare"])
            if hint and isinstance(bounds, list) and set(node) <= {form, "size"}:
                raise InputError(f"unknown form '{form}'.{hint}", (*key, form))
        return {part: self.value(item, f"{name}.{part}", (*key, part), parent) for part, item in node.items()}

    def _range(self, node: dict[str, Any], name: str, key: KeyPath, parent: Parent, default: tuple) -> Range:
        dimension = replace(read_range(node, self._unique(name), key), parent=parent, default=default)
        self.dimensions.append(dimension)
        self._values[dimension.name] = Range(dimension)
        return Range(dimension)

    def _same(self, source: Any, name: str, key: KeyPath, parent: Parent, default: tuple) -> Range | Choice:
        if not isinstance(source, str) or source not in self._values:
            known = f" Those here: {', '.join(self._values)}." if self._values else ""
            raise InputError(
                f"`same` names an earlier range or choice of plain values, and {source!r} is none."
                f"{did_you_mean(source, self._values) or known}",
                key,
            )
        found, own = self._values[source], self._options_above(parent)
        theirs = self._options_above(found.dimension.parent)
        if theirs.items() <= own.items():
            return found
        if all(own.get(choice, position) == position for choice, position in theirs.items()):
            raise InputError(
                f"`same` cannot take '{source}', which only some of the trials here have. It takes a value "
                "that stands outside the choice, or in another of its options.",
                key,
            )
        if isinstance(found, Choice):
            default = tuple(
                each for each in found.dimension.options if default and is_same_option(each, *default)
            )
        origin = found.dimension.same_as or source
        twin = replace(
            found.dimension, name=self._unique(name), parent=parent, default=default, same_as=origin
        )
        self.dimensions.append(twin)
        self._values[twin.name] = replace(found, dimension=twin)
        return self._values[twin.name]

    def _options_above(self, parent: Parent) -> dict[str, int]:
        """The position that each enclosing choice must take."""
        if parent is None:
            return {}
        choice = next(each for each in self.dimensions if each.name == parent[0])
        return {**self._options_above(choice.parent), parent[0]: parent[1]}

    def _choice(
        self, node: dict[str, Any], name: str, key: KeyPath, parent: Parent, default: tuple, of_steps: bool
    ) -> Choice:
        options, key = node["choice"], (*key, "choice")
        if len(node) > 1 or not isinstance(options, list) or not options:
            raise InputError("`choice` stands alone and takes a list of options.", key)
        literal = not of_steps and not any(map(_is_open, options))
        labels = options if literal else labels_for(options)
        for at, label in enumerate(labels):
            if any(is_same_option(label, earlier) for earlier in labels[:at]):
                raise InputError(f"`choice` lists {label!r} twice.", (*key, at))
        equal = [label for label in labels if literal and default and label == default[0]]
        default = tuple(sorted(equal, key=lambda label: not is_same_option(label, default[0]))[:1])
        dimension = Dimension(
            self._unique(name), "choice", options=tuple(labels), parent=parent, default=default
        )
        self.dimensions.append(dimension)
        choice = Choice(
            dimension,
            [
                self.steps(option, (*key, at), (dimension.name, at))
                if of_steps
                else self.value(option, f"{name}.{at}", (*key, at), (dimension.name, at))
                for at, option in enumerate(options)
            ],
        )
        if literal:
            self._values[dimension.name] = choice
        return choice

    def steps(self, node: Any, key: KeyPath, parent: Parent = None) -> Any:
        if isinstance(node, list):
            return [self.steps(item, (*key, at), parent) for at, item in enumerate(node)]
        if node == "none":
            return []
        if isinstance(node, dict) and "choice" in node:
            return self._choice(node, _title_of_choice(node["choice"]), key, parent, (), of_steps=True)
        name, given = _split_component(node, key)
        if name == "predictions":
            raise InputError(
                "`predictions` takes a file, and is an arm's whole pipeline, with no other step.", key
            )
        abilities = components.abilities(name)
        if abilities.joins:
            if not given:
                raise InputError(f"`{name}` takes a list of features, such as [lbp, hog].", key)
            return Step(name, "feature", {}, key, self._branches(given, (*key, name), parent))
        kind = _kind_at(name, key)
        if kind in SEARCH_METHODS:
            raise InputError(f"'{name}' is not a step. It belongs under `{SEARCH_KEYS[kind]}`.", key)
        component = components.load(name)
        by_epochs = is_network(component) or getattr(component, "trains_by_epochs", False)
        branches: Any = ()
        if by_epochs and isinstance(given, dict) and "features" in given:
            given = dict(given)
            branches = self._branches(given.pop("features") or [], (*key, name, "features"), parent)
        params = self._parameters(name, given, key, parent)
        vector = self._unique(name) if abilities.vector else None
        return Step(name, kind, params, key, branches, by_epochs, vector, bool(vector) or is_searched(params))

    def _branches(self, node: Any, key: KeyPath, parent: Parent) -> list[Any]:
        if not isinstance(node, list):
            return [self.steps(node, key, parent)]
        return [self.steps(item, (*key, at), parent) for at, item in enumerate(node)]

    def _parameters(self, name: str, given: Any, key: KeyPath, parent: Parent) -> dict[str, Any]:
        key = (*key, name)
        signature = signature_of(components.load(name))
        if not isinstance(given, dict | None):
            example = f"{{{next(iter(signature.parameters), 'parameter')}: {describe(given)}}}"
            raise InputError(f"{name} takes named parameters, such as {name}: {example}.", key)
        signature.check_names(given or {}, name, key)
        params, own_optimizers = {}, components.abilities(name).inner_optimizers
        for part, node in (given or {}).items():
            parameter = signature.parameters.get(part, Parameter(part, Any, None))
            plain_default = isinstance(parameter.default, int | float | str | tuple | None)
            default = (parameter.default,) if plain_default and part in signature.parameters else ()
            params[part] = self.value(node, f"{name.split('.')[-1]}.{part}", (*key, part), parent, default)
            _check_whole(params[part], parameter, (*key, part))
            for value in extremes(params[part]):
                parameter.check(value, name, (*key, part))
                if part == "optimizer" and own_optimizers is not None and value not in own_optimizers:
                    parse_searcher("optimizer", value, (*key, part))
        return params


def _check_whole(node: Any, parameter: Parameter, key: KeyPath) -> None:
    if isinstance(node, Range) and (found := node.dimension).kind == "log" and not found.rounded:
        ends = [found.low, found.high]
        if all(map(parameter.accepts, ends)) and not parameter.accepts(float(found.high)):
            raise InputError(
                f"`{parameter.name}` takes whole numbers. Write {{int: {ends}, log: true}}.", key
            )


def _kind_at(name: str, key: KeyPath) -> components.Kind | None:
    try:
        return kind_of(name)
    except InputError as error:
        raise InputError(str(error), key) from error


def _title_of_choice(options: Any) -> str:
    names = describe(options, brief=True).split("+")
    kinds = {components.BUILT_IN.get(name) for name in names} - {None, *SEARCH_METHODS}
    return str(kinds.pop()).replace(" ", "_") if len(kinds) == 1 else "step"


def parse_searcher(kind: components.Kind, node: Any, key: KeyPath) -> components.Spec:
    """An optimizer or a pruner."""
    if isinstance(node, list):
        raise InputError(f"give one {kind}, or an arm for each with {{compare: [...]}}.", key)
    name, given = _split_component(node, key)
    if name == "choice":
        raise InputError(NOT_SEARCHABLE, key)
    if "." not in name and name not in components.REGISTRY[kind]:
        raise InputError(f"unknown {kind} '{name}'.{did_you_mean(name, components.REGISTRY[kind])}", key)
    if _kind_at(name, key) != kind:
        raise InputError(
            f"'{name}' is no {kind}: that is a class with {', '.join(SEARCH_METHODS[kind])}.", key
        )
    params = Parser()._parameters(name, given, key, None)
    if is_searched(params):
        raise InputError(NOT_SEARCHABLE, key)
    return {name: params}
