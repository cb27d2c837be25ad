"""An object as a client asked to see it: itself, its metadata or a row of a Table."""

from functools import lru_cache

import orjson

from pinnace.codec import envelope
from pinnace.endpoints.exchange import Exchange
from pinnace.endpoints.negotiation import METADATA, PROTOBUF, TABLE, Representation
from pinnace.meta import clock, errors
from pinnace.meta.objects import Object
from pinnace.meta.text import quote
from pinnace.registry.form import Form
from pinnace.registry.options import text_of
from pinnace.registry.strategy import Strategy
from pinnace.storage.record import Record
from pinnace.storage.selection import Page

STATUS = Form("v1", "Status")


class View:
    """Shows objects as they are. `item` is one in a list, and `whole` is one alone."""

    def __init__(self, form: Form, how: Representation, list_kind: str = "", typed: bool = False):
        self.form = form
        self.how = how
        self.list_kind = list_kind
        self.items_key = "items"
        self._typed = typed  # its items keep their kind and apiVersion
        self._type_length = len(f'{{"kind":"{form.kind}","apiVersion":"{form.api_version}",')

    def whole(self, record: Record, obj: Object | None = None) -> bytes:
        """In protobuf if that was asked for, else in JSON. `obj` is the record's, if at hand."""
        if self.how.media == PROTOBUF:
            message = self.form.message(record, obj)
            return envelope.wrap(self.form.api_version, self.form.kind, message)
        return self._json(record)

    def items(self, records: list[Record]) -> bytes:
        """JSON, with commas between."""
        if self._typed:
            return b",".join(map(self._json, records))
        skipped = self._type_length
        return b"{" + b",{".join([memoryview(record.data)[skipped:] for record in records])

    def list_head(self, metadata: Object) -> Object:
        if self._typed and type(self) is View:
            metadata = {"continue": ""} | metadata  # a custom resource's list always has one
        return {"kind": self.list_kind, "apiVersion": self.form.api_version, "metadata": metadata}

    def list_value(self, page: Page) -> Object:
        items = orjson.loads(b"[%b]" % self.items(page.records)) if page.records else []
        return self.list_head({"resourceVersion": str(page.revision)}) | {self.items_key: items}

    def _json(self, record: Record) -> bytes:
        return record.data


class MetadataView(View):
    def __init__(self, how: Representation) -> None:
        super().__init__(Form(how.api_version, METADATA), how, f"{METADATA}List", typed=True)
        self._head = f'{{"kind":"{METADATA}","apiVersion":"{how.api_version}","metadata":'.encode()

    def pieces(self, record: Record) -> tuple[bytes | memoryview, ...]:
        return self._head, record.derived("metadata", _metadata_of), b"}"

    def items(self, records: list[Record]) -> bytes:
        parts = [record.derived("metadata", _metadata_of) for record in records]
        return b"".join((self._head, (b"}," + self._head).join(parts), b"}"))

    def _json(self, record: Record) -> bytes:
        return self.items([record])


def _metadata_of(record: Record) -> memoryview:
    from pinnace.codec import skim

    return skim.metadata(record.data)


class TableView(View):
    def __init__(self, form: Form, how: Representation, exchange: Exchange) -> None:
        super().__init__(Form(how.api_version, TABLE), how, TABLE)
        self.items_key = "rows"
        self._shown = form
        self._metadata = MetadataView(how)
        self._has_shown_columns = False
        self._include = text_of(exchange.query, "includeObject") or "Metadata"
        if self._include not in ("Metadata", "Object", "None"):
            raise errors.bad_request(
                "Unable to convert to Table as requested: includeObject: Invalid value: "
                f"{quote(self._include)}: must be 'Metadata', 'Object', 'None', or empty"
            )

    def items(self, records: list[Record]) -> bytes:
        pieces: list[bytes | memoryview] = []
        key = TABLE, self._shown
        for record in records:
            pieces += clock.fill_in_ages(record.derived(key, self._cells)), b',"object":'
            if self._include == "Metadata":
                pieces += self._metadata.pieces(record)
            else:
                pieces.append(record.data if self._include == "Object" else b"null")
            pieces.append(b"},")
        return b"".join([*pieces[:-1], b"}"])

    def list_head(self, metadata: Object) -> Object:
        # A watch defines the columns in its first event only.
        shown, self._has_shown_columns = self._has_shown_columns, True
        columns = (
            None
            if shown
            else [column.definition() for column in self._shown.columns if column.name]
        )
        return super().list_head(metadata) | {"columnDefinitions": columns}

    def _json(self, record: Record) -> bytes:
        head = self.list_head({"resourceVersion": str(record.revision)} if record.revision else {})
        return b'%b,"rows":[%b]}' % (orjson.dumps(head)[:-1], self.items([record]))

    def _cells(self, record: Record) -> bytes:
        """A row up to its object."""
        obj = record.load()
        if not record.key:  # a bookmark, whose annotation may mark the end of a streaming list
            return orjson.dumps({"cells": [""] * len(self._shown.columns)})[:-1]
        row: Object = {"cells": [column.cell(obj) for column in self._shown.columns]}
        if conditions := self._shown.row_conditions(obj):
            row["conditions"] = conditions
        return orjson.dumps(row)[:-1]


def view_of(exchange: Exchange, form: Form, how: Representation, of_list: bool) -> View:
    if not how.kind:
        return _plain_view(form, how)
    if how.kind == TABLE:
        return TableView(form, how, exchange)
    if (how.kind == METADATA) == of_list:
        shape = "is a list" if of_list else "is not a list"
        message = f"you requested {how.kind}, but the requested object {shape}"
        raise errors.ApiError(406, "NotAcceptable", message)
    return MetadataView(how)


@lru_cache(maxsize=256)
def _plain_view(form: Form, how: Representation) -> View:
    if isinstance(form, Strategy):
        return View(form, how, form.resource.list_kind, typed=form.resource.custom)
    return View(form, how)
