from typing import Any


def amount_right(row: dict[str, Any]) -> bool:
    return row["output"] == row["reference"]
