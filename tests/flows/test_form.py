"""What the Prefect UI saves, read as its user meant it."""

import re

import pytest
from prefect.utilities.schema_tools import validate

from capscope.base.options import options_of
from capscope.flows.exporting.request import ExportRequest
from capscope.flows.requests import CurateRequest, ImportRequest, RerunRequest, RunRequest
from capscope.flows.serving.form import as_parameters, form_schema, overridden

OPTIONS = {"images": "/photos", "references": "/refs", "name": "nightly", "proposals": 5, "mirror": True}
OPTIONS |= {"objects": "/objects", "labels": {"a": "b"}}
DEPLOYED = as_parameters(RunRequest, OPTIONS)


@pytest.mark.parametrize(
    "saved",
    [
        {},
        dict.fromkeys(form_schema(RunRequest)["properties"]),
        {"images": "", "references": " \n", "captioning": {}, "more": {"labels": {}, "analyses": []}},
        {"more": {"labels": {"__prefect_kind": "json"}}},  # an editor that was opened and left empty
        {"captioning": {"proposals": None}, "analysis": {"objects": ""}, "images": "/photos\n"},
    ],
)
def test_a_null_or_empty_override_is_the_deployments_value(saved):
    assert overridden(RunRequest, DEPLOYED, DEPLOYED | saved) == OPTIONS


def test_an_override_changes_only_what_it_names():
    as_json = {"__prefect_kind": "json", "value": '{"c": "d"}'}
    saved = {"captioning": {"beams": 2}, "more": {"mirror": False, "labels": as_json, "without": ["objects"]}}
    expected = OPTIONS | {"beams": 2, "mirror": False, "labels": {"c": "d"}, "without": ["objects"]}
    del expected["objects"]
    assert overridden(RunRequest, DEPLOYED, DEPLOYED | saved) == expected


@pytest.mark.parametrize("kind", [RunRequest, ImportRequest, CurateRequest, ExportRequest, RerunRequest])
def test_the_form_has_every_option_once_and_speaks_of_no_flag(kind):
    schema = form_schema(kind)
    first = [name for name in schema["properties"] if name not in schema["definitions"]]
    grouped = [name for group in schema["definitions"].values() for name in group["properties"]]
    assert len(first) <= 8 and sorted(first + grouped) == sorted(options_of(kind))
    assert re.findall(r"--[a-z-]+", repr(schema)) == []


def test_the_server_takes_null_for_every_field():
    nulls = dict.fromkeys(options_of(RunRequest))
    for parameters in (as_parameters(RunRequest, nulls), nulls):
        assert validate(parameters, form_schema(RunRequest)) == []


@pytest.mark.parametrize("without", [["references", "objects"], ["References, objects"]])
def test_inputs_are_dropped_as_the_flag_names_them(without):
    options = overridden(RunRequest, DEPLOYED, DEPLOYED | {"more": {"without": without}})
    assert options.keys() == OPTIONS.keys() - {"references", "objects"} | {"without"}
