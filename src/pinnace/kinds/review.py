"""A kind that is a question: it is posted and answered, and never stored."""

from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt
from pinnace.registry.parts import Action, Part
from pinnace.registry.strategy import Strategy


class Review(Strategy):
    def parts(self) -> dict[str, Part]:
        return {"": Action(self, self.answer)}

    async def answer(self, attempt: Attempt) -> Object:
        raise NotImplementedError
