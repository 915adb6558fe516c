from typing import Any

Numbers = Any
