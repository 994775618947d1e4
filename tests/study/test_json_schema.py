import jsonschema
import pytest

from emostudy.study.json_schema import study_schema
from emostudy.study.source import read_study_file
from tests.harness import ROOT


@pytest.fixture(scope="module")
def validator():
    jsonschema.Draft202012Validator.check_schema(schema := study_schema())
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("path", sorted(ROOT.glob("studies/*.yaml")), ids=lambda path: path.stem)
def test_shipped_studies_fit_the_schema(validator, path):
    assert not list(validator.iter_errors(read_study_file(path)[0]))


@pytest.mark.parametrize(
    "wrong", [{"budgett": 1}, {"pipeline": ["hogg"]}, {"pipeline": [{"knn": {"k": 0}}]}, {"optimizer": "hog"}]
)
def test_mistakes_do_not(validator, wrong):
    assert not validator.is_valid({"data": "demo", "pipeline": ["hog", "svm"], **wrong})
