from typing import Any


class Drawn:
    operators: tuple[Any, ...]

    def extended(self, operator: Any) -> Any:
        raise NotImplementedError
