"""task.toml. Harbor's files carry keys for many tools, so those that coevo does not use are passed over."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from coevo.errors import InputError, explain
from coevo.files import read_toml


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class _Phase(_Table):
    timeout_sec: float = Field(default=600, gt=0)


class _Environment(_Table):
    build_timeout_sec: float = Field(default=1800, gt=0)
    memory_mb: int = Field(default=4096, ge=64)
    allow_internet: bool = True

    @model_validator(mode="before")
    @classmethod
    def _read_memory(cls, table: Any) -> Any:
        if not isinstance(table, dict) or "memory" not in table:
            return table
        size = re.fullmatch(r"(\d+(?:\.\d+)?) *([MG])i?B?", str(table["memory"]), re.IGNORECASE)
        if size is None:
            raise ValueError(f'memory is {table["memory"]!r}, where a size such as "512M" or "4G" is needed')
        return {"memory_mb": round(float(size[1]) * (1024 if size[2] in "Gg" else 1)), **table}


class TaskConfig(_Table):
    agent: _Phase = _Phase()
    verifier: _Phase = _Phase()
    environment: _Environment = _Environment()


def read_config(file: Path) -> TaskConfig:
    table = read_toml(file) if file.exists() else {}
    if "steps" in table:
        raise InputError(f"{file}: tasks of several steps ([[steps]]) are not supported.")
    try:
        return TaskConfig.model_validate(table)
    except ValidationError as error:
        raise InputError(f"{file}: {explain(error)}.") from error
