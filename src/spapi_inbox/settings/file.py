"""Reading the settings file, and saying what is wrong with it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings.model import Settings
from spapi_inbox.settings.subscriptions import SubscriptionSetting, suggest


def load_settings(path: Path) -> Settings:
    """Read a settings file. A Problem gives each mistake's key, cause and fix."""
    import tomllib  # Functions get their settings as JSON, and skip this import.

    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        raise Problem(f"{path} does not exist. Run `spapi-inbox setup` to write it.") from None
    except OSError as error:
        raise Problem(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeError:
        raise Problem(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "Look there for missing or curly quotes, a no-break space, or text that is no key."
        raise Problem(f"{path} is not valid TOML: {error}. {hint}") from None
    except ValidationError as error:
        raise Problem(f"{path}: {describe_mistakes(error)}") from None


def describe_mistakes(error: ValidationError) -> str:
    """Settings that failed validation, as one line."""
    mistakes = error.errors()
    # A list whose only item is wrong is also reported as too short, which would mislead.
    parents = {mistake["loc"][:-1] for mistake in mistakes if mistake["loc"]}
    return " ".join([_describe(each) for each in mistakes if each["loc"] not in parents][:5])


_CAUSES = {
    "missing": "is required. Add it, or run `spapi-inbox setup`",
    "tuple_type": "must be a list. Put it in square brackets",
    "too_short": "is empty. List at least one",
    "string_type": "must be text. Put it in double quotes",
    "int_type": "must be a whole number, without quotes",
    "bool_type": "must be true or false, without quotes",
    "dict_type": "must be a table of keys and values",
}


def _describe(mistake: Mapping[str, Any]) -> str:
    location = mistake["loc"]
    cause = _CAUSES.get(mistake["type"]) or re.sub(
        "^(Input|String|Tuple) should", "must", mistake["msg"].removeprefix("Value error, ")
    )
    if mistake["type"] == "extra_forbidden":
        model = Settings if len(location) == 1 else SubscriptionSetting
        cause = f"unknown key. {suggest(location[-1], model.model_fields)}"
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    sentence = f"{key[1:]}: {cause}" if key else cause
    return sentence if sentence.endswith((".", "?")) else f"{sentence}."
