"""Checks one arm's keys against the schema and against each other, and says what is wrong in plain words."""

from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from emostudy.errors import InputError, KeyPath, did_you_mean
from emostudy.metrics import COSTS
from emostudy.study.ranges import NOT_SEARCHABLE
from emostudy.study.schema import ArmSpec, Objective

PIPELINE_KEYS = ("data", "split", "validation", "metric", "score_by", "pipeline")


def validate(document: dict[str, Any]) -> ArmSpec:
    objective = document.get("objective")
    if isinstance(objective, str):
        document = {**document, "objective": {"function": objective}}
    elif isinstance(objective, dict):
        _check_words(objective.get("command"))
    try:
        spec = ArmSpec.model_validate(document)
    except ValidationError as error:
        raise _explain(error, document) from error
    if spec.objective:
        _check_objective(spec.objective, document)
        for key in (*PIPELINE_KEYS, "ensemble", *(() if spec.objective.optuna else ("prune",))):
            if key in document:
                raise InputError(
                    f"`{key}` belongs to a pipeline, and this study searches an `objective`.", (key,)
                )
    elif "space" in document:
        raise InputError("`space` belongs to an `objective`. A pipeline holds its own ranges.", ("space",))
    elif not spec.pipeline or spec.data is None:
        raise InputError("a study needs `data` and a `pipeline`, or an `objective` and its `space`.")
    _check_several(spec)
    if spec.data and spec.metric != "log_loss" and spec.margin and spec.margin >= 1:
        raise InputError(
            f"`margin` is in units of {spec.metric}, so {spec.margin:g} would make all arms equivalent. "
            "One percentage point is 0.01.",
            ("margin",),
        )
    return spec


def _check_several(spec: ArmSpec) -> None:
    if spec.metric in COSTS or len(set(spec.metrics)) < len(spec.metrics):
        raise InputError(
            "`metric` lists each objective once, and a score first: [accuracy, size].", ("metric",)
        )
    given = {
        "prune": spec.prune != "none",
        "ensemble": spec.ensemble > 1,
        "seeds: auto": spec.looks,
        "batch": spec.objective and spec.objective.batch,
    }
    for name in filter(given.get, given) if len(spec.objectives) > 1 else ():
        key = ("objective", name) if name == "batch" else (name.partition(":")[0],)
        raise InputError(
            f"`{name}` needs a single objective, and this study has {len(spec.objectives)}.", key
        )


def _check_words(command: Any) -> None:
    key = ("objective", "command")
    if isinstance(command, str):
        raise InputError(f"`command` is a list of words, since no shell reads it: {command.split()}.", key)
    for at, word in enumerate(command if isinstance(command, list) else ()):
        if isinstance(word, dict) and list(word.values()) == [None]:
            raise InputError(f'put a parameter in quotes: "{{{next(iter(word))}}}".', (*key, at))


def _check_objective(objective: Objective, document: dict[str, Any]) -> None:
    if [objective.function, objective.command, objective.optuna, objective.suite].count(None) != 3:
        raise InputError(
            "`objective` needs one of `function`, `command`, `optuna` and `suite`.", ("objective",)
        )
    for key in ("space", "start", "constraints") if objective.optuna else ():
        if key in document:
            raise InputError(f"an Optuna objective names its own parameters, so it takes no `{key}`.", (key,))
    if objective.function and objective.function.endswith(".py"):
        raise InputError(
            f"'{objective.function}' is a script, not a function. To start it in each trial, write "
            f'{{command: [python, {objective.function}, --lr, "{{lr}}"]}}.',
            ("objective",),
        )
    if (objective.command or objective.optuna) and objective.batch:
        raise InputError("such an objective scores one trial at a time.", ("objective", "batch"))
    if not objective.suite:
        for key in objective.suite_options:
            raise InputError(f"`{key}` belongs to a `suite`.", ("objective", key))
    elif "space" in document:
        raise InputError("a suite's tasks bring their own `space`.", ("space",))
    elif objective.direction != "minimize":
        raise InputError("a suite's scores are errors, which are minimized.", ("objective", "direction"))
    elif "batch" in objective.model_fields_set and not objective.batch:
        raise InputError("a suite always scores a generation at once.", ("objective", "batch"))


def _explain(error: ValidationError, document: Any) -> InputError:
    # A misspelt key also makes its right spelling missing, and is the better thing to name.
    # Of a union's members, the one that got furthest into the value is the one that was meant.
    errors = error.errors()
    first = min(errors, key=lambda each: each["type"] != "extra_forbidden")
    start = _key_in(document, first["loc"])
    inside = [each for each in errors if _key_in(document, each["loc"])[: len(start)] == start]
    first = max([first, *inside], key=lambda each: len(_key_in(document, each["loc"])))
    key = _key_in(document, first["loc"])
    dotted = ".".join(map(str, key))
    if first["type"] == "extra_forbidden" and key[-1] in ("int", "float", "log", "choice") and key[1:]:
        return InputError(NOT_SEARCHABLE, key[:-1])
    if first["type"] == "extra_forbidden":
        known = _keys_at(key[:-1])
        hint = did_you_mean(key[-1], known) or f" The keys here: {', '.join(known)}."
        return InputError(f"unknown key '{key[-1]}'.{hint}", key)
    if first["type"] == "missing":
        return InputError(f"`{dotted}` needs `{first['loc'][-1]}`.", key)
    given = first["input"]
    if isinstance(given, dict) and set(given) & {"int", "float", "log", "choice"}:
        return InputError(NOT_SEARCHABLE, key)
    if first["type"] == "model_type":
        return InputError(f"`{dotted}` takes named keys ({', '.join(_keys_at(key))}), not {given!r}.", key)
    if first["type"] == "value_error":
        return InputError(f"`{dotted}`: {first['msg'].removeprefix('Value error, ')}", key)
    alike = [each for each in error.errors() if _key_in(document, each["loc"]) == key]
    reasons = ", or ".join(dict.fromkeys(_expected(each, key) for each in alike))
    hint = did_you_mean(given, reasons.split("'")[1::2])
    return InputError(f"`{dotted}` cannot be {given!r}: it should be {reasons}.{hint}", key)


def _expected(error: Any, key: KeyPath) -> str:
    if error["type"] == "model_type":
        return f"named keys ({', '.join(_keys_at(key))})"
    return error["msg"].removeprefix("Input should be ")


def _key_in(node: Any, location: KeyPath) -> KeyPath:
    """A pydantic location without the names of union members."""
    key: KeyPath = ()
    for part in location:
        if (isinstance(node, dict) and part in node) or (isinstance(node, list) and isinstance(part, int)):
            key, node = (*key, part), node[part]  # type: ignore[index]
    return key


def _keys_at(key: KeyPath) -> list[str]:
    model: Any = ArmSpec
    for part in key:
        annotation = _fields(model)[str(part)].annotation
        model = next(each for each in (annotation, *get_args(annotation)) if hasattr(each, "model_fields"))
    return list(_fields(model))


def _fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in model.model_fields.items()}
