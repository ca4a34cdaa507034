"""Spares moto work that changes no answer. It is most of the local runtime's CPU."""

import base64
import json
from functools import cache, lru_cache
from typing import Any
from unittest import mock

import msgspec
from moto.core.responses import ActionResult, BaseResponse
from moto.core.utils import method_names_from_class
from moto.dynamodb.parsing.expressions import UpdateExpressionParser  # type: ignore[attr-defined]
from moto.dynamodb.responses import DynamoHandler


def take_shortcuts() -> None:
    mock.patch.object(DynamoHandler, "parse_parameters", _parse_parameters).start()
    mock.patch.object(DynamoHandler, "serialized", _serialized).start()
    # moto changes only its own copy of a parsed expression.
    mock.patch.object(UpdateExpressionParser, "make", lru_cache(1000)(UpdateExpressionParser.make)).start()
    mock.patch("moto.core.responses.method_names_from_class", cache(method_names_from_class)).start()


def _parse_parameters(handler: DynamoHandler, request: Any) -> None:
    """Items are JSON already, and moto's general parser would walk every attribute."""
    handler.params = json.loads(request.data, object_hook=_with_bytes)


def _with_bytes(value: dict[str, Any]) -> dict[str, Any]:
    return {"B": base64.b64decode(value["B"])} if isinstance(value.get("B"), str) else value


def _serialized(handler: DynamoHandler, result: ActionResult) -> Any:
    """The same, on the way out."""
    if not isinstance(result.result, dict) or not result.result.keys() & {"Attributes", "Item", "Items", "Responses"}:
        return BaseResponse.serialized(handler, result)
    body = msgspec.json.encode({name: value for name, value in result.result.items() if value is not None})
    return 200, {**handler.response_headers, "status": 200}, body.decode()
