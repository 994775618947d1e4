"""The typed schema of a study file, as one arm sees it once its `compare`s are resolved."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, StrictInt, ValidationError

from emostudy.data.spec import DataSpec, SplitSpec, ValidationSpec
from emostudy.errors import InputError, KeyPath, did_you_mean

MAX_RUNS = 200_000
MAX_BUDGET = 10_000_000


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Objective(_Strict):
    function: str = Field(description="Dotted name of `loss(params: dict, seed: int) -> float`.")
    direction: Literal["minimize", "maximize"] = "minimize"


class Resources(_Strict):
    cpu: Annotated[StrictInt, Field(ge=1, description="Cores, and so threads, of one trial.")] = 1
    gpu: float | None = Field(None, ge=0, description="GPUs of one trial. A network takes 1 if there is any.")


class ArmSpec(_Strict):
    name: str = Field(description="Names the output folder and the MLflow experiment.")
    data: DataSpec | None = None
    split: SplitSpec = SplitSpec()
    validation: ValidationSpec = ValidationSpec()
    metric: Literal["accuracy", "uar", "macro_f1", "mcc", "log_loss"] = "accuracy"
    score_by: Literal["face", "frame", "clip"] = "face"
    pipeline: Any = Field(None, description="Steps from an image to a classifier.")
    objective: Objective | None = Field(None, description="A Python function to search instead.")
    space: dict[str, Any] = Field({}, description="The function's parameters.")
    optimizer: Any = "tpe"
    budget: Annotated[StrictInt, Field(ge=1, le=MAX_BUDGET, description="Trials per run.")] = 60
    seeds: Annotated[StrictInt, Field(ge=1, le=MAX_RUNS, description="Repeats of each arm.")] = 1
    baseline: str | int | float | None = Field(None, description="Test the other arms against this one only.")
    resources: Resources | None = None
    trial_timeout: float | None = Field(None, gt=0, le=1e8, description="Seconds after which a trial fails.")
    prune: Literal["median", "none"] = "none"


PIPELINE_KEYS = ("data", "split", "validation", "metric", "score_by", "pipeline")


def validate(document: dict[str, Any]) -> ArmSpec:
    objective = document.get("objective")
    if isinstance(objective, str):
        document = {**document, "objective": {"function": objective}}
    try:
        spec = ArmSpec.model_validate(document)
    except ValidationError as error:
        raise _explain(error, document) from error
    if spec.objective:
        for key in (*PIPELINE_KEYS, "prune"):
            if key in document:
                raise InputError(
                    f"`{key}` belongs to a pipeline, and this study searches an `objective`.", (key,)
                )
    elif "space" in document:
        raise InputError("`space` belongs to an `objective`. A pipeline holds its own ranges.", ("space",))
    elif not spec.pipeline or spec.data is None:
        raise InputError("a study needs `data` and a `pipeline`, or an `objective` and its `space`.")
    return spec


def _explain(error: ValidationError, document: Any) -> InputError:
    # A misspelt key also makes its right spelling missing, and is the better thing to name.
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = _key_in(document, first["loc"])
    dotted = ".".join(map(str, key))
    if first["type"] == "extra_forbidden":
        known = _keys_at(key[:-1])
        hint = did_you_mean(key[-1], known) or f" The keys here: {', '.join(known)}."
        return InputError(f"unknown key '{key[-1]}'.{hint}", key)
    if first["type"] == "missing":
        return InputError(f"`{dotted}` needs `{first['loc'][-1]}`.", key)
    given = first["input"]
    if isinstance(given, dict) and set(given) & {"int", "float", "log", "choice"}:
        return InputError("searched values stand only in `pipeline` and `space`. Use `compare`.", key)
    if first["type"] == "model_type":
        return InputError(f"`{dotted}` takes named keys ({', '.join(_keys_at(key))}), not {given!r}.", key)
    if first["type"] == "value_error":
        return InputError(f"`{dotted}`: {first['msg'].removeprefix('Value error, ')}", key)
    alike = [each for each in error.errors() if _key_in(document, each["loc"]) == key]
    reasons = ", or ".join(dict.fromkeys(each["msg"].removeprefix("Input should be ") for each in alike))
    hint = did_you_mean(given, reasons.split("'")[1::2])
    return InputError(f"`{dotted}` cannot be {given!r}: it should be {reasons}.{hint}", key)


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
        annotation = model.model_fields[part].annotation
        model = next(each for each in (annotation, *get_args(annotation)) if hasattr(each, "model_fields"))
    return list(model.model_fields)
