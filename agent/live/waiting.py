"""The queue for a seat. Its pages ask again every few seconds, so that they hold no connection open."""

from dataclasses import dataclass

QUIET_S = 8.0  # A page that has not asked for this long is passed over,
FORGOTTEN_S = 1800.0  # and has its place back if it asks within this.
SEAT_HELD_S = 900.0  # A page that sits on its seat for longer goes to the back.
MAX_WAITING = 2000


@dataclass
class _Place:
    asked_s: float
    seated_s: float | None = None

    @property
    def has_seat(self) -> bool:
        return self.seated_s is not None

    def has_lapsed(self, now_s: float) -> bool:
        if self.seated_s is not None and self.asked_s - self.seated_s > SEAT_HELD_S:
            return True
        return now_s - self.asked_s >= FORGOTTEN_S


class WaitingList:
    def __init__(self) -> None:
        self._places: dict[str, _Place] = {}  # In order of arrival.

    def ask(self, ticket: str, free_seats: int, now_s: float) -> int:
        """0 when a seat is being kept for them; otherwise their place in the queue, from 1."""
        self._places = {key: place for key, place in self._places.items() if not place.has_lapsed(now_s)}
        before = self.ahead_of(ticket, now_s)
        seated = sum(place.has_seat for key, place in self._present(now_s).items() if key != ticket)
        if ticket in self._places or len(self._places) < MAX_WAITING:
            place = self._places.setdefault(ticket, _Place(now_s))
            place.asked_s = now_s
            if place.has_seat != (before < free_seats):
                place.seated_s = now_s if before < free_seats else None
        return 0 if before < free_seats else max(1, before - seated + 1)

    def ahead_of(self, ticket: str | None, now_s: float) -> int:
        """How many have a better claim to a seat. A newcomer comes after everyone."""
        present, order = self._present(now_s), {key: at for at, key in enumerate(self._places)}
        mine = (not (ticket in present and present[ticket].has_seat), order.get(ticket or "", len(order)))
        return sum((not place.has_seat, order[key]) < mine for key, place in present.items())

    def leave(self, ticket: str | None) -> None:
        self._places.pop(ticket or "", None)

    def _present(self, now_s: float) -> dict[str, _Place]:
        return {key: place for key, place in self._places.items() if now_s - place.asked_s < QUIET_S}
