"""The states that wait for a backup."""

from streams import Part, Table, memory


class PriorityQueue(Part):
    """A binary heap that holds each state at most once. Places count from 1; 0 is outside."""

    length: int = memory()
    heap: Table[int] = memory("states")
    place: Table[int] = memory("states")
    priority: Table = memory("states")

    def push(self, state: int, priority: float) -> None:
        """Adds the state, or raises its priority."""
        at = self.place[state]
        if not at:
            self.length += 1
            at = self.length
        elif priority <= self.priority[at - 1]:
            return
        while at > 1 and self.priority[(at >> 1) - 1] < priority:
            self.move(at >> 1, at)
            at >>= 1
        self.put(at, state, priority)

    def pop(self) -> int:
        """Removes the most urgent state."""
        top = self.heap[0]
        self.length -= 1
        last, priority = self.heap[self.length], self.priority[self.length]
        at = 1
        while 2 * at <= self.length:
            child = 2 * at + (self.priority[2 * at] > self.priority[2 * at - 1])
            if self.priority[child - 1] <= priority:
                break
            self.move(child, at)
            at = child
        self.put(at, last, priority)
        self.place[top] = 0
        return top

    def move(self, source: int, at: int) -> None:
        self.put(at, self.heap[source - 1], self.priority[source - 1])

    def put(self, at: int, state: int, priority: float) -> None:
        self.heap[at - 1], self.priority[at - 1], self.place[state] = state, priority, at
