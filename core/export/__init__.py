"""A voting network, from raw columns to predictions, as ONNX, SQL or Python."""
