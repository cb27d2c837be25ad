"""For the few kinds in which an empty list that was sent is not the same as none."""

from pinnace.meta.objects import Object, dig
from pinnace.registry.strategy import Strategy


class EmptyListStrategy(Strategy):
    """The lists stay empty, rather than absent, until the object is prepared for storing."""

    empty_lists: tuple[str, ...] = ()  # dotted paths

    def accept(self, value: Object, unknown: list[str] | None = None) -> Object:
        obj = super().accept(value, unknown)
        for path in self.empty_lists:
            *above, name = path.split(".")
            if dig(value, *above, name) == []:
                dig(obj, *above)[name] = []
        return obj
