"""Spares botocore its walk over every attribute of every item, which is a tenth of the pipeline's CPU.

DynamoDB's requests and replies are plain JSON, already in the form that the table uses. botocore still signs,
sends and retries, and still reads the errors. Binary values in replies stay base64 text.
"""

import base64
import json
from typing import Any

_encode = json.JSONEncoder(separators=(",", ":"), default=lambda raw: base64.b64encode(raw).decode()).encode


def use_direct_json(client: Any) -> Any:
    hooks: dict[str, object] = {"provide-client-params": _set_aside, "before-call": _put_back, "before-parse": _read}
    for event, hook in hooks.items():
        client.meta.events.register(f"{event}.dynamodb", hook, unique_id=f"hookyard-{event}")
    return client


def _set_aside(params: dict[str, Any], context: dict[str, Any], **_: object) -> dict[str, Any]:
    context["hookyard_body"] = _encode(params).encode()
    # botocore chooses the endpoint by the table's name.
    if "RequestItems" in params:
        return {"RequestItems": {table: {} for table in params["RequestItems"]}}
    return {"TableName": params["TableName"]} if "TableName" in params else {}


def _put_back(params: dict[str, Any], context: dict[str, Any], **_: object) -> None:
    params["body"] = context["hookyard_body"]


def _read(response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: object) -> None:
    if response_dict["status_code"] == 200:
        customized_response_dict.update(json.loads(response_dict["body"]))
        response_dict["body"] = b"{}"
