import json

import pytest

from emostudy.data.loading import load
from emostudy.data.record import record_of
from emostudy.data.spec import DataSpec, SplitSpec, ValidationSpec
from emostudy.data.splits import make_protocol
from emostudy.report.about_data import data_cautions, data_sentences
from emostudy.store.data_record import DataRecord
from tests.report.studies import pipeline_arm


def said(*arms):
    return " ".join(data_cautions(list(arms))), " ".join(data_sentences(list(arms)))


@pytest.mark.parametrize(
    ("data", "flagged"),
    [
        ({"split_by": "sample"}, True),
        ({"split_by": "given", "subjects": 0}, True),
        ({"split_by": "clip", "subjects": 0}, True),
        ({"split_by": "given"}, False),
        ({"split_by": "given", "subjects": 0, "tested_on_other_data": True}, False),
    ],
)
def test_a_split_that_people_may_cross_is_flagged(data, flagged):
    assert ("one person can be in both" in said(pipeline_arm("a", data=data))[0]) == flagged


def test_dropped_classes_and_columns_are_named_in_warnings_and_methods(tmp_path):
    for name, labels in (("ck", "contempt happy sad fear"), ("jaffe", "neutral neutral happy sad")):
        rows = (f"{label},1,0.{at}{len(name)},{at * 5 % 7}" for at, label in enumerate(labels.split() * 3))
        (tmp_path / f"{name}.csv").write_text("\n".join(["label,frame,brow,lip", *rows]))
    split = SplitSpec(test=DataSpec(path=str(tmp_path / "jaffe.csv")))
    dataset = load(DataSpec(path=str(tmp_path / "ck.csv"), classes={"fear": None}), split.test)
    record = record_of(dataset, make_protocol(dataset, split, ValidationSpec(), False), split, "face")
    stored = DataRecord(**json.loads(json.dumps(vars(record))))
    warnings, methods = said(pipeline_arm("a", data=vars(stored)))
    for text in (warnings, methods):
        assert (
            "3 of the 12 samples of the training set ck, as `classes` does not keep their class: fear (3)"
            in text
        )
        assert (
            "3 of the 9 samples of the training set ck, as the other data set lacks their class: contempt (3)"
            in text
        )
        assert (
            "6 of the 12 samples of the test set jaffe, as the other data set lacks their class: neutral (6)"
            in text
        )
        assert "frame (bookkeeping)" in text
    assert "Skipped" not in warnings
    assert "The features were brow and lip." in methods


def test_what_only_some_arms_leave_out_names_them():
    warnings, _ = said(
        pipeline_arm("seven", data={"removed_copies": 9, "skipped_files": 1}),
        pipeline_arm("five", data={"removed_copies": 4, "skipped_files": 1}),
    )
    assert "9 training images of faces as copies of test images. This concerns seven." in warnings
    assert "4 training images of faces as copies of test images. This concerns five." in warnings
    assert warnings.count("This concerns") == 2 and warnings.count("Skipped 1 file") == 1
