"""The goals that a catalogue allows, with their names and instructions."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from lgrl.envs.navigation.homes.catalogue import Catalogue
from lgrl.errors import UserError

GOAL_FORMS = ("object", "room", "object in a room")
FETCH_FORMS = ("put on", "bring from")
MAX_FETCH_GOALS = 50_000


class Goal(NamedTuple):
    """An object, a room, or an object in a room."""

    kind: str | None
    room: str | None

    @property
    def name(self) -> str:
        return " in the ".join(filter(None, self))

    @property
    def form(self) -> str:
        return GOAL_FORMS[bool(self.room) + all(self)]

    @property
    def sentences(self) -> tuple[str, ...]:
        article = "the" if self.kind is None else "an" if self.kind[0].lower() in "aeiou" else "a"
        return f"go to the {self.name}", f"find {article} {self.name}"

    @property
    def object_kinds(self) -> tuple[str | None, str | None, str | None]:
        """The kinds of the target, its source and its destination."""
        return self.kind, None, None


class FetchGoal(NamedTuple):
    """A portable object to put on a receptacle. With a `source`, only an instance that starts there counts."""

    kind: str
    source: str | None
    destination: str

    @property
    def name(self) -> str:
        return f"{self.kind}{f' from {self.source}' if self.source else ''} to {self.destination}"

    @property
    def form(self) -> str:
        return FETCH_FORMS[bool(self.source)]

    @property
    def sentences(self) -> tuple[str, ...]:
        if self.source:
            return (f"bring the {self.kind} from the {self.source} to the {self.destination}",)
        return (f"put the {self.kind} on the {self.destination}",)

    @property
    def room(self) -> None:
        return None

    @property
    def object_kinds(self) -> tuple[str | None, str | None, str | None]:
        return self


def list_navigation_goals(catalogue: Catalogue) -> list[Goal]:
    goals = [Goal(name, None) for name in catalogue.objects]
    if len(catalogue.rooms) > 1:  # the agent would always start in the only kind of room
        goals += [Goal(None, name) for name in catalogue.rooms]
    for name, kind in catalogue.objects.items():
        goals += [Goal(name, room) for room in kind.rooms if len(kind.rooms) > 1 and not kind.held_out]
    return goals


def _iterate_pairs(catalogue: Catalogue) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each portable kind and destination, with the other receptacles on which that kind can start.

    The pairs are in diagonal order, so that any few consecutive ones differ in both kinds.
    """
    portables = [name for name, kind in catalogue.objects.items() if kind.portable]
    receptacles = [name for name, kind in catalogue.objects.items() if kind.receptacle]
    sources = {name: catalogue.list_receptacles(catalogue.objects[name].rooms) for name in portables}
    for offset, (index, name) in product(range(len(receptacles)), enumerate(portables)):
        destination = receptacles[(index + offset) % len(receptacles)]
        if other_sources := [source for source in sources[name] if source != destination]:
            yield name, destination, other_sources


def list_fetch_goals(catalogue: Catalogue) -> list[FetchGoal]:
    """Return every goal that can be requested. A named source needs a second one, for the distractor."""
    pairs = list(_iterate_pairs(catalogue))
    goals = [FetchGoal(name, None, destination) for name, destination, _ in pairs]
    for name, destination, sources in pairs:
        goals += [FetchGoal(name, source, destination) for source in sources if len(sources) > 1]
    if len(goals) > MAX_FETCH_GOALS:
        raise UserError(
            f"The catalogue's portable objects and receptacles give {len(goals):,} goals. "
            f"The limit is {MAX_FETCH_GOALS:,}."
        )
    return goals


def select_fetch_goals(catalogue: Catalogue, are_new_pairs: bool) -> list[FetchGoal]:
    """Return the goals of training, or with `are_new_pairs` the held-out ones.

    Every pair gives a goal without a source, and every second pair also gives one with a source. No training goal names
    a held-out kind, or has a new pair as its object and source.
    """
    objects, goals, pair_count = catalogue.objects, dict[FetchGoal, None](), 0
    for name, destination, sources in _iterate_pairs(catalogue):
        new_receptacles = catalogue.new_pairs.get(name, ())
        if objects[name].held_out or objects[destination].held_out or (destination in new_receptacles) != are_new_pairs:
            continue
        goals[FetchGoal(name, None, destination)], pair_count = None, pair_count + 1
        # A goal and its reverse have the same words, so a pooled instruction encoder could not train on both.
        named_sources = [
            source for source in sources if source not in new_receptacles and (name, destination, source) not in goals
        ]
        if pair_count % 2 == 0 and len(sources) > 1 and named_sources:
            goals[FetchGoal(name, named_sources[pair_count // 2 % len(named_sources)], destination)] = None
    return list(goals)
