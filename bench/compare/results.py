"""The file of results. Measuring one side of a figure again replaces its samples."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS, THEIRS = "listwatch", "peer"


@dataclass
class Figure:
    """The samples of one quantity in one variant, such as an encoding, for each side."""

    quantity: str
    variant: str
    settings: dict[str, str] = field(default_factory=dict)  # the date, machine and versions
    samples: dict[str, list[float]] = field(default_factory=dict)

    def median(self, side: str) -> float | None:
        return statistics.median(self.samples[side]) if side in self.samples else None


@dataclass
class Results:
    is_quick: bool
    figures: dict[tuple[str, str], Figure] = field(default_factory=dict)
    failures: dict[str, list[str]] = field(default_factory=dict)  # of each row that was run

    @staticmethod
    def read(file: Path) -> "Results":
        try:
            content = json.loads(file.read_text())
            figures = [Figure(**figure) for figure in content["figures"]]
            keyed = {(figure.quantity, figure.variant): figure for figure in figures}
            return Results(content["is_quick"], keyed, content["failures"])
        except (KeyError, TypeError, ValueError) as cause:
            raise ValueError(f"{file} is not a file of results: {cause!r}") from None

    def write(self, file: Path) -> None:
        figures = [asdict(figure) for figure in self.figures.values()]
        content = {"is_quick": self.is_quick, "figures": figures, "failures": self.failures}
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f"{file.name}.draft")
        draft.write_text(json.dumps(content, indent=1) + "\n")
        draft.replace(file)

    def merge(self, later: "Results") -> None:
        if later.is_quick != self.is_quick:
            raise ValueError("results of --quick cannot be merged with those of full size")
        for key, figure in later.figures.items():
            kept = self.figures.setdefault(key, figure)
            kept.settings |= figure.settings
            kept.samples |= figure.samples
        self.failures |= later.failures

    def of(self, quantity: str) -> list[Figure]:
        return [figure for figure in self.figures.values() if figure.quantity == quantity]
