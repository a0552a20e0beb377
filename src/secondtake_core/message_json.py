"""A message as people expect its JSON."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from secondtake import Answer


def message_as_dict(message: Message) -> dict[str, Any]:
    """A figure that is not known is null, not absent."""
    document = MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
    _add_nulls(document, message.DESCRIPTOR)
    return document


def _add_nulls(document: dict[str, Any], descriptor: Any) -> None:
    for field in descriptor.fields:
        value = document.setdefault(field.name, None)
        if value and field.message_type and not field.message_type.GetOptions().map_entry:
            for item in value if isinstance(value, list) else [value]:
                _add_nulls(item, field.message_type)


def answer_as_dict(answer: Answer) -> dict[str, Any]:
    return message_as_dict(answer.response) | {"outputs": answer.outputs}
