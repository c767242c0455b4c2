"""Reading tables, encoding columns, and the published data sets."""

import pandas

from voten.versions import require

require(pandas, "3.0", "would turn missing cells into levels")
