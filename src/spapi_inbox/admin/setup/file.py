"""Writing the settings file for `setup`. A file that exists only ever gains lines."""

import json
import re
from pathlib import Path

from spapi_inbox.admin.setup.application import PartnerSource
from spapi_inbox.admin.setup.template import render_settings
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import load_settings


def write_settings(
    path: Path, stack_name: str, application_id: str | None, source: PartnerSource | None
) -> list[str]:
    """Create the file, or add the partner source to it. Returns what the user should know."""
    if path.exists():
        return _complete(path, application_id, source)
    application_id = application_id or (source.application_id if source else None)
    if application_id is None:
        raise Problem("Without a partner source to name the application, give --application-id.")
    text = render_settings([application_id], source.name if source else None, stack_name)
    notes = [f"Wrote {path}."]
    if source and source.has_bus:
        text = _with_key(text, "existing_partner_bus", True)
        notes.append(_SHARED_BUS)
    _save(path, text)
    return notes


_SHARED_BUS = "The source already has its bus, so the stack will only add a rule to that."
_LEFT_BUS = "The source has its bus. If a failed deploy left it, set existing_partner_bus = true."


def _complete(path: Path, application_id: str | None, source: PartnerSource | None) -> list[str]:
    settings = load_settings(path)
    notes = []
    if application_id and application_id not in settings.application_ids:
        notes.append(f"application_ids lacks {application_id}. Add it if it is to be trusted.")
    if source is None or settings.partner_event_source == source.name:
        if source and source.has_bus and not settings.existing_partner_bus:
            notes.append(_LEFT_BUS)
        return [f"{path} is left as it is.", *notes]
    if settings.partner_event_source:
        raise Problem(
            f"{path} has another partner_event_source than {source.name}, which is this "
            "application's in this AWS account. Check the credentials and the AWS profile. To "
            "replace it, delete that line and run this again."
        )
    text = _with_key(path.read_bytes().decode("utf-8-sig"), "partner_event_source", source.name)
    if source.has_bus and "existing_partner_bus" in settings.model_fields_set:
        notes.append("The source already has its bus. Set existing_partner_bus = true.")
    elif source.has_bus:
        text = _with_key(text, "existing_partner_bus", True)
        notes.append(_SHARED_BUS)
    _save(path, text)
    return [f"Added partner_event_source to {path}.", *notes]


def _with_key(text: str, key: str, value: object) -> str:
    """Set a key below its commented example or, since headings capture what follows, at the top."""
    line = f"{key} = {json.dumps(value)}" + ("\r\n" if "\r\n" in text else "\n")
    above_headings = re.split(r"(?m)^[ \t]*\[", text, maxsplit=1)[0]
    example = re.search(rf"(?m)^# {key} =.*\n", above_headings)
    at = example.end() if example else 0
    return text[:at] + line + text[at:]


def _save(path: Path, text: str) -> None:
    """The file changes whole, and only into one that loads."""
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
