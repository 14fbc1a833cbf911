"""The base of everything that is read from outside: settings, recipes, cards and wire headers."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Schema(BaseModel):
    """A frozen record in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )


def explain(error: ValidationError) -> str:
    """Name each wrong key and what is wrong with it, on one line. Lists count from 1."""
    problems = []
    for problem in error.errors():
        key = "".join(f"[{n + 1}]" if isinstance(n, int) else f".{n}" for n in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = "unknown key; check its spelling and its section"
        problems.append(f"{key[1:]}: {message}" if key else message)
    return "; ".join(problems)
