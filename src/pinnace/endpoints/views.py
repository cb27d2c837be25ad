"""An object as a client asked to see it: itself, its metadata or a row of a Table."""

from functools import lru_cache

import orjson

from pinnace.codec import envelope, json, protobuf
from pinnace.endpoints.exchange import Exchange
from pinnace.endpoints.negotiation import METADATA, PROTOBUF, TABLE, Representation
from pinnace.meta import errors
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

    def whole(self, record: Record) -> bytes:
        """In protobuf if that was asked for, and else in JSON."""
        if self.how.media == PROTOBUF:
            return envelope.wrap(self.form.api_version, self.form.kind, self.message(record))
        return self._json(record)

    def message(self, record: Record) -> bytes:
        return record.derived(self.form.kind, self._encode)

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

    def _encode(self, record: Record) -> bytes:
        return protobuf.encode(self.form.type, record.load())


class MetadataView(View):
    def __init__(self, how: Representation) -> None:
        super().__init__(Form(how.api_version, METADATA), how, f"{METADATA}List", typed=True)
        self._head = f'{{"kind":"{METADATA}","apiVersion":"{how.api_version}","metadata":'.encode()

    def _json(self, record: Record) -> bytes:
        return b"".join((self._head, record.derived("metadata", _metadata_of), b"}"))


def _metadata_of(record: Record) -> bytes:
    return json.dump(record.load()["metadata"])


class TableView(View):
    def __init__(self, form: Form, how: Representation, exchange: Exchange) -> None:
        super().__init__(Form(how.api_version, TABLE), how, TABLE)
        self.items_key = "rows"
        self._shown = form
        self._has_shown_columns = False
        self._include = text_of(exchange.query, "includeObject") or "Metadata"
        if self._include not in ("Metadata", "Object", "None"):
            raise errors.bad_request(
                "Unable to convert to Table as requested: includeObject: Invalid value: "
                f"{quote(self._include)}: must be 'Metadata', 'Object', 'None', or empty"
            )

    def items(self, records: list[Record]) -> bytes:
        return orjson.dumps([self._row(record) for record in records])[1:-1]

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
        return orjson.dumps(head | {"rows": [self._row(record)] if record.key else []})

    def _row(self, record: Record) -> Object:
        obj = record.load()
        row: Object = {"cells": [column.cell(obj) for column in self._shown.columns]}
        if conditions := self._shown.row_conditions(obj):
            row["conditions"] = conditions
        if self._include == "Metadata":
            obj = {
                "kind": METADATA,
                "apiVersion": self.form.api_version,
                "metadata": obj["metadata"],
            }
        row["object"] = None if self._include == "None" else obj
        return row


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
