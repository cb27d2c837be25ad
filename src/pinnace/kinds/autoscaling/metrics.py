"""The kinds of metric, and how a table shows them."""

from pinnace.meta.objects import Object

SOURCES = {
    "Object": "object",
    "External": "external",
    "Pods": "pods",
    "Resource": "resource",
    "ContainerResource": "containerResource",
}
_UNKNOWN = "<unknown>"
_SHOWN = 2


def targets_text(autoscaler: Object) -> str:
    metrics = autoscaler["spec"].get("metrics", [])
    readings: list[Object] = [*(autoscaler["status"]["currentMetrics"] or ()), *[{}] * _SHOWN]
    shown = ", ".join(map(_target_text, metrics[:_SHOWN], readings))
    more = f" + {len(metrics) - _SHOWN} more..." if len(metrics) > _SHOWN else ""
    return shown + more or "<none>"


def _target_text(metric: Object, reading: Object) -> str:
    member = SOURCES[metric["type"]]
    target, current = metric[member]["target"], reading.get(member, {}).get("current", {})
    by_resource = member in ("resource", "containerResource")
    prefix = f"{metric[member]['name']}: " if by_resource else ""
    absent = "<nil>" if member in reading else _UNKNOWN  # a reading may lack the amount asked for
    if "averageValue" in target or member == "pods":
        suffix = " (avg)" if member in ("object", "external") else ""
        now = current.get("averageValue", _UNKNOWN if suffix else absent)
        return f"{prefix}{now}/{target.get('averageValue', '<nil>')}{suffix}"
    if not by_resource:
        return f"{current.get('value', absent)}/{target.get('value', '<nil>')}"
    now = f"{current['averageUtilization']}%" if "averageUtilization" in current else _UNKNOWN
    return f"{prefix}{now}/{target['averageUtilization']}%"
