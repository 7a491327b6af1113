"""Writing the settings file for `setup`. A file that exists only ever gains lines."""

from pathlib import Path

import tomlkit
from tomlkit.items import Comment

from spapi_inbox.admin.setup.application import PartnerSource
from spapi_inbox.admin.setup.template import new_settings, render_settings
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import Settings, load_settings

_SHARED_BUS = "The source already has its bus, so the stack will only add a rule to that."
_LEFT_BUS = "The source has its bus. If a failed deploy left it, set existing_partner_bus = true."


def write_settings(
    path: Path,
    stack_name: str,
    application_id: str | None,
    source: PartnerSource | None,
    deployed: Settings | None,
) -> list[str]:
    """Create the file, or add the partner source to it. Returns what the user should know.

    A new file for a deployed stack has the deployed settings, so the next deploy resets nothing.
    """
    if path.exists():
        settings = load_settings(path)
        _require_same_source(settings, source, str(path), "delete that line")
        saved = path.read_bytes().decode("utf-8-sig")
        text, notes = _with_source(saved, settings, source)
        if text == saved:
            return [f"{path} is left as it is.", *_untrusted(application_id, settings), *notes]
        done = f"Added partner_event_source to {path}."
    elif deployed:
        settings = deployed
        replace = "write the file with --no-eventbridge, delete that line"
        _require_same_source(settings, source, f"The stack {stack_name}", replace)
        text, notes = _with_source(render_settings(settings), settings, source)
        done = f"Wrote {path}. The stack is already deployed, so the file has its settings."
    else:
        application_id = application_id or (source.application_id if source else None)
        if application_id is None:
            raise Problem(
                "Without a partner source to name the application, give --application-id."
            )
        settings = new_settings([application_id], source.name if source else None, stack_name)
        text, notes = _with_bus(render_settings(settings), source)
        done = f"Wrote {path}."
    _save(path, text)
    return [done, *_untrusted(application_id, settings), *notes]


def _untrusted(application_id: str | None, settings: Settings) -> list[str]:
    if application_id and application_id not in settings.application_ids:
        return [f"application_ids lacks {application_id}. Add it if it is to be trusted."]
    return []


def _require_same_source(
    settings: Settings, source: PartnerSource | None, owner: str, how_to_replace: str
) -> None:
    if source and settings.partner_event_source not in (None, source.name):
        raise Problem(
            f"{owner} has another partner_event_source than {source.name}, which is this "
            "application's in this AWS account. Check the credentials and the AWS profile. To "
            f"replace it, {how_to_replace} and run this again."
        )


def _with_source(
    text: str, settings: Settings, source: PartnerSource | None
) -> tuple[str, list[str]]:
    """The text of `settings` with the partner source added if it has none, and notes on that."""
    if source is None:
        return text, []
    if settings.partner_event_source:
        return text, [_LEFT_BUS] if source.has_bus and not settings.existing_partner_bus else []
    return _with_bus(_with_key(text, "partner_event_source", source.name), source)


def _with_bus(text: str, source: PartnerSource | None) -> tuple[str, list[str]]:
    if source is None or not source.has_bus:
        return text, []
    if "existing_partner_bus" in tomlkit.parse(text):
        return text, ["The source already has its bus. Set existing_partner_bus = true."]
    return _with_key(text, "existing_partner_bus", True), [_SHARED_BUS]


def _with_key(text: str, key: str, value: str | bool) -> str:
    """Add a top-level key below its commented example, or else as the first line."""
    document = tomlkit.parse(text)
    item = tomlkit.item(value)
    item.trivia.trail = "\r\n" if "\r\n" in text else "\n"
    after_examples = (
        number
        for number, (_, each) in enumerate(document.body, 1)
        if isinstance(each, Comment)
        and each.as_string().startswith(f"# {key} =")
        and each.as_string().endswith("\n")
    )
    document.body.insert(next(after_examples, 0), (tomlkit.key(key), item))
    return document.as_string()


def _save(path: Path, text: str) -> None:
    """Replace the file atomically, and only if the new text loads as settings."""
    path = path.resolve()
    draft = path.with_name(f"{path.name}.draft")
    try:
        draft.write_bytes(text.encode())
        try:
            load_settings(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Problem(f"{path} can't be written: {error.strerror}.") from None
