"""How strictly settings and saved records are checked."""

from pydantic import ConfigDict

STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
