"""The parameters of operations."""

from typing import NamedTuple

from pinnace.schema import facts


class Parameter(NamedTuple):
    name: str
    type: str = "string"
    place: str = "query"

    @property
    def description(self) -> str:
        return _DESCRIPTIONS.get(self.name, "")


_TYPES = {"boolean": "boolean", "int32": "integer", "int64": "integer"}
_DESCRIPTIONS = {
    "allowWatchBookmarks": "Lets a watch send BOOKMARK events, which only move its position on.",
    "command": "The program to run and its arguments, one to each repeat. No shell is used.",
    "container": "The container's name. It may be left out if the pod has only one.",
    "continue": "The token from the page before, to get the next page of the same list.",
    "dryRun": "With All, every step runs but nothing is stored.",
    "fieldManager": "Who owns the fields that this write sets. An apply must give it.",
    "fieldSelector": "Only the objects whose fields match.",
    "fieldValidation": "For unknown and repeated fields: Ignore, Warn (the default) or Strict.",
    "follow": "Keeps sending the log as it grows.",
    "force": "Lets an apply take fields that another manager owns.",
    "gracePeriodSeconds": "Seconds that the object gets to go in. Zero deletes it at once.",
    "ignoreStoreReadErrorWithClusterBreakingPotential": "Deletes an object that cannot be read.",
    "insecureSkipTLSVerifyBackend": "Does not check the kubelet's certificate.",
    "labelSelector": "Only the objects whose labels match.",
    "limit": "The most items in one page. If there are more, the list has a continue token.",
    "limitBytes": "The most bytes of the log to send.",
    "name": "The object's name.",
    "namespace": "The namespace.",
    "orphanDependents": "Deprecated: use propagationPolicy.",
    "path": "The path to ask the target for.",
    "ports": "The ports to forward.",
    "pretty": "If true, the answer is indented.",
    "previous": "The log of the container's last run.",
    "propagationPolicy": "What becomes of dependents: Orphan, Background or Foreground.",
    "resourceVersion": "The state to read, or the point after which to watch.",
    "resourceVersionMatch": "How a list takes resourceVersion: Exact or NotOlderThan.",
    "sendInitialEvents": "Starts a watch with an event for each object, and then a bookmark.",
    "sinceSeconds": "Only the lines of this many seconds past.",
    "stderr": "Connects standard error.",
    "stdin": "Connects standard input.",
    "stdout": "Connects standard output.",
    "stream": "Which of the log's streams to send: All, Stdout or Stderr.",
    "tailLines": "Only this many lines from the end.",
    "timeoutSeconds": "Ends the call after this long.",
    "timestamps": "Starts each line with its time.",
    "tty": "Uses a terminal.",
    "watch": "Sends changes as a stream of events, rather than a list.",
}


def options(kind: str, *without: str) -> tuple[Parameter, ...]:
    """The fields of an options struct that a query can carry."""
    return tuple(
        Parameter(row["name"], _TYPES.get(row["type"].removeprefix("[]"), "string"))
        for row in facts.type_rows()[facts.type_name("v1", kind)]["fields"]
        if row["type"] not in facts.type_rows() and row["name"] not in without
    )
