"""A botocore plugin that writes down each AWS call of a deployed function."""

import json
import os

_NAMING = ("TableName", "IndexName", "Bucket", "QueueUrl", "SecretId")


def initialize_client_plugin(client):
    client.meta.events.register("provide-client-params", _record)


def _record(params, model, **_):
    call = {name: params[name] for name in _NAMING if name in params}
    if "RequestItems" in params:
        (call["TableName"],) = params["RequestItems"]
    if "Statements" in params:
        (call["TableName"],) = {one["Statement"].split('"')[1] for one in params["Statements"]}
    if "Bucket" in params and "Key" in params:
        call["Key"] = params["Key"]
    line = [os.environ["AWS_LAMBDA_FUNCTION_NAME"], model.service_model.service_name, model.name, call]
    with open(os.environ["RECORDED_CALLS"], "a") as calls:
        calls.write(json.dumps(line) + "\n")
