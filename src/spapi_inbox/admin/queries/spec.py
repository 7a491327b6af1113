"""What a kind declares to be queried: its filters and its columns. Commands and HTTP read it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.domain.record import RecordWork, State
from spapi_inbox.domain.search import fold, search_text
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.events.model import Model
from spapi_inbox.notifications.parse import MAX_SKU_BYTES
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.runtime.clock import iso, parse_time
from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.store.stores import Store

MAX_SEARCH_LENGTH = 500
Wanted = Mapping[str, Any]  # the filters that were given, each as `Filter.parse` returns it
Scopes = Mapping[str, Sequence[str]]  # marketplace ids by lane, both in order


class Form(StrEnum):
    FLAG = "flag"  # true or false
    ANY_OF = "any_of"  # one value or several


@dataclass(frozen=True)
class Filter:
    name: str  # in Python and HTTP
    help: str
    form: Form = Form.ANY_OF
    # Whether a flat record passes. None for the filters that the query layer applies itself.
    test: Callable[[Any, Any], bool] | None = None
    # The same from the record's work row, which is cheaper. It returns None if it can't tell.
    hint: Callable[[Any, Any], bool | None] = lambda work, wanted: None
    choices: tuple[str, ...] = ()  # in any case
    clean: Callable[[str], str] = str  # may raise BadInput
    skips_deleted: bool = False  # unless `state` asks for them
    # For a value, the text that every match has in its search text.
    searched: Callable[[str], str] | None = None
    # For another way to name records: the keys that its values stand for. It needs no test.
    keys: Callable[[Store, Scopes, Iterable[str]], Iterable[WorkKey]] | None = None
    metavar: str = ""  # in a command's help

    def parse(self, value: object) -> Any:
        """True or a set of texts, by its form. None if the value filters nothing."""
        if value is None or value is False:
            return None
        if self.form is Form.FLAG:
            if value not in (0, 1):
                raise BadInput(f"The filter {self.name} is true or false, not {value!r}.")
            return bool(value) or None
        values = (
            list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        )
        if not all(isinstance(each, str) for each in values):
            raise BadInput(f"The filter {self.name} takes text, not {value!r}.")
        return frozenset(map(self._choice if self.choices else self.clean, map(str, values)))

    def _choice(self, value: str) -> str:
        for choice in self.choices:
            if choice.lower() == value.strip().lower():
                return choice
        raise BadInput(f"Unknown {self.name} {value!r}. Use one of {', '.join(self.choices)}.")


@dataclass(frozen=True)
class Join:
    """Fields that a query adds from another kind's record with the same marketplace and name."""

    kind: AnyKind
    model: type[Model]
    values: Callable[[Any], dict[str, Any]]  # from that record's work row, or from None


@dataclass(frozen=True, kw_only=True)
class QuerySpec:
    """Every field but `kind` has a default that works, so a new kind declares only what it adds."""

    kind: AnyKind
    label: str = "id"  # what people call a record's name, such as SKU
    # The keys' names that a value of the `key_filter` can stand for.
    names: Callable[[str], Sequence[str]] = lambda value: (value,)
    example: str = "ID"  # a name, for the commands' help
    if_absent: str = ""  # advice for one who asks for a record that we don't have
    join: Join | None = None
    own_filters: tuple[Filter, ...] = ()
    searched: tuple[str, ...] = ()  # flat fields; its reads pass the same to `found_by`
    # The named lists that together hold every match, or none if the filters don't allow that.
    groups: Callable[[Wanted], Sequence[str]] = lambda wanted: ()
    table_columns: tuple[str, ...] = ()  # of `list`
    export_columns: tuple[str, ...] = ()  # of CSV and Excel files
    # A list's entry as words in a cell, by the list's name.
    entry_words: Mapping[str, Callable[[Mapping[str, Any]], str]] = field(default_factory=dict)
    # An event in its history as words.
    change_words: Callable[[Mapping[str, Any]], str | None] = lambda change: None

    @property
    def plural(self) -> str:
        return self.kind.flat.plural

    @property
    def keyed_by_marketplace(self) -> bool:
        return "marketplace_id" in self.kind.flat.key_fields

    @cached_property
    def name_fields(self) -> list[str]:
        """The flat fields that make up a key's name. Each is also a filter."""
        return [name for name in self.kind.flat.key_fields if name != "marketplace_id"]

    @property
    def key_filter(self) -> str:
        """The filter, and the flat field, that names a record."""
        return self.name_fields[0]

    @property
    def aliases(self) -> list[str]:
        """The filters that can name a record in place of the `key_filter`."""
        return [each.name for each in self.own_filters if each.keys]

    @cached_property
    def filters(self) -> dict[str, Filter]:
        """Those that every kind has, and its own."""
        label = self.label
        search = Filter(
            "search",
            f"Part of its {' or '.join(self._searched)}, in any case.",
            test=self._search_test,
            hint=_search_hint,
            clean=_search,
            searched=str,
            metavar="TEXT",
        )
        filters = (
            Filter("seller_id", "Only this seller.", metavar="ID"),
            Filter(
                "marketplace",
                "Only this marketplace: its id or country.",
                test=lambda flat, ids: flat.marketplace_id in ids,
                hint=lambda work, ids: True if work.key.marketplace_id else None,
                clean=lambda name: find_marketplace(name).id,
                metavar="M",
            ),
            Filter(self.key_filter, f"Only this {label}.", clean=self._name, metavar=label.upper()),
            search,
            Filter(
                "state",
                "Only this state.",
                test=lambda flat, states: flat.state in states,
                hint=lambda work, states: work.state in states,
                choices=tuple(map(str, State)),
            ),
            *self.own_filters,
            Filter("dirty", "Waiting to be read, with those that never have been.", Form.FLAG),
            Filter("failed", "Whose retries are spent.", Form.FLAG),
        )
        return {each.name: each for each in filters}

    def parse(self, given: Mapping[str, object]) -> Wanted:
        if unknown := given.keys() - self.filters.keys():
            raise UnknownFilter(
                f"Unknown filter {min(unknown)!r}. Use any of {', '.join(self.filters)}."
            )
        parsed = {name: self.filters[name].parse(value) for name, value in given.items()}
        return {name: value for name, value in parsed.items() if value is not None}

    @property
    def _searched(self) -> tuple[str, ...]:
        return self.searched or (self.key_filter,)

    def _search_test(self, flat: object, wanted: Iterable[str]) -> bool:
        text = search_text(*(getattr(flat, name) for name in self._searched))
        return any(part in text for part in wanted)

    def _name(self, name: str) -> str:
        if not name or not is_name(name):
            article = "an" if self.label[0].lower() in "aeiou" else "a"
            raise BadInput(
                f"That is not {article} {self.label}: it is empty, too long or not valid text."
            )
        return name


class UnknownFilter(BadInput, TypeError):
    """In Python, a misspelt filter is also an unexpected keyword argument."""


def iso_time(text: str) -> str:
    """For a filter's `clean`. Times in this form compare as text."""
    if (moment := parse_time(text)) is None:
        raise BadInput(f"{text!r} is not a time. Write it as 2026-01-31T09:00Z.")
    return iso(moment)


def is_name(text: str) -> bool:
    """Whether this text can be part of a key."""
    encoded = text.encode(errors="replace")
    return len(encoded) <= MAX_SKU_BYTES and encoded.decode() == text


def _search(text: str) -> str:
    if len(text := text.strip()) > MAX_SEARCH_LENGTH:
        raise BadInput(f"The search is longer than {MAX_SEARCH_LENGTH} characters.")
    return fold(text)


def _search_hint(work: RecordWork, wanted: Iterable[str]) -> bool | None:
    text = work.search_text if work.state else fold(work.key.name)
    return None if text is None else any(part in text for part in wanted)
