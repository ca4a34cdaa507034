"""One thin handler for each Lambda function."""

import gc
import os

# Only then is the process the function's own, to set up as it likes.
IS_LAMBDA = "AWS_LAMBDA_FUNCTION_NAME" in os.environ

if IS_LAMBDA:
    # Imports make little garbage, and looking for it takes a seventh of a cold start. `entry` turns this back on.
    gc.disable()
