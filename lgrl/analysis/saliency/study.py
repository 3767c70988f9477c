"""Computes several runs' attributions on the same frames, and writes images, tables and an HTML page."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lgrl.analysis import pages
from lgrl.analysis.saliency.attribution import AttributionTarget, compute_attribution_magnitude, compute_attributions
from lgrl.analysis.saliency.pictures import append_legend, make_image_grid, render_tile
from lgrl.analysis.saliency.recording import get_shared_goals, record_episodes, replay_episodes
from lgrl.analysis.saliency.shares import REGIONS, Share, compute_region_shares, get_region_masks
from lgrl.analysis.saliency.words import compute_word_shares, has_word_tokens
from lgrl.errors import UserError
from lgrl.files import atomic_write, write_text
from lgrl.tables import format_csv
from lgrl.training.build import Run

_MAX_COLUMNS = 6
_FRAME_DURATION_MS = 500
_NO_GOAL = -2  # an id that occurs in no mask
_LEGEND = (
    "Every run is shown the same frames. The goal is outlined in green and other targets in blue, where the "
    "simulator knows them. Brighter pixels have more attribution, on each picture's own scale."
)
_WORDS_NOTE = "Each word's share of how much the output changes over the episode when that word is left out:"


class Study:
    def __init__(self, runs: dict[str, Run], output: str, episodes: int) -> None:
        self.runs, self.output, self.attribution_targets = runs, output, {}
        for name, run in runs.items():
            try:
                self.attribution_targets[name] = AttributionTarget(run.agent, output)
            except UserError as error:
                raise UserError(f"{name}: {error}") from error
        self.goals = get_shared_goals(runs)
        self.recording = record_episodes(list(runs.values()), self.goals, episodes)
        self.policy_inputs = {name: replay_episodes(run, self.recording) for name, run in runs.items()}
        self.display_frames = self._select_display_frames()

    def _select_display_frames(self) -> list[int]:
        """Returns one frame index per episode: where the goal and another target are most visible.

        Episodes without such a frame come last. The selection does not depend on any attribution.
        """
        recording = self.recording
        visibility = np.zeros(len(recording.step))
        if recording.mask is not None:
            visibility = get_region_masks(recording).mean(axis=(2, 3))[:, :2].min(axis=1)
        episodes = [np.flatnonzero(recording.episode == episode) for episode in np.unique(recording.episode)]
        best_frames = [
            frames[visibility[frames].argmax() if visibility[frames].any() else len(frames) // 2] for frames in episodes
        ]
        return sorted(best_frames, key=lambda frame: visibility[frame] < 0.01)[:_MAX_COLUMNS]

    def _render_frame_tile(
        self, frame: int, heatmap: np.ndarray | None = None, target: int | None = None
    ) -> Image.Image:
        recording = self.recording
        mask = None if recording.mask is None else recording.mask[frame]
        image = next(iter(self.runs.values())).task.extract_rgb(recording.observation["image"][frame])
        return render_tile(image, mask, recording.goal_mask_id[frame] if target is None else target, heatmap)

    def _make_grid(self, columns: Sequence[str], rows: Sequence[tuple[str, Sequence[Image.Image]]]) -> Image.Image:
        return append_legend(make_image_grid(columns, rows), self.recording.mask is not None)

    def _render_run_comparison(self, heatmaps: dict[str, np.ndarray]) -> Image.Image:
        rows = [("frame", [self._render_frame_tile(frame) for frame in self.display_frames])]
        rows += [
            (name, [self._render_frame_tile(frame, maps[frame]) for frame in self.display_frames])
            for name, maps in heatmaps.items()
        ]
        return self._make_grid([str(self.recording.instruction[frame]) for frame in self.display_frames], rows)

    def _render_instruction_comparison(self, method: str) -> Image.Image:
        """Renders one frame under each instruction. Each agent's memory is recomputed from the episode's start."""
        frame, task = self.display_frames[0], next(iter(self.runs.values())).task
        instructions = self.recording.instruction.tolist()
        texts = [task.targets[goal] for goal in self.goals] or list(dict.fromkeys([instructions[frame], *instructions]))
        targets = {text: task.get_goal_id(task.get_instruction_goal(text)) for text in texts[:_MAX_COLUMNS]}
        # A generated room has the goal of only one of the instructions.
        if self.recording.goal_in_mask is not None:
            episode_goal = task.get_instruction_goal(str(self.recording.instruction[frame]))
            targets = {
                text: self.recording.goal_mask_id[frame]
                if task.get_instruction_goal(text) == episode_goal
                else _NO_GOAL
                for text in targets
            }
        rows = [("frame", [self._render_frame_tile(frame, target=target) for target in targets.values()])]
        for name, run in self.runs.items():
            tiles = []
            for text, target in targets.items():
                last_step = replay_episodes(run, self.recording.get_episode_prefix(frame), text)[-1:]
                attributions = compute_attributions(self.attribution_targets[name], last_step, method)
                tiles.append(self._render_frame_tile(frame, compute_attribution_magnitude(attributions)[0], target))
            rows.append((name, tiles))
        return self._make_grid(list(targets), rows)

    def _render_episode(self, heatmaps: dict[str, np.ndarray]) -> list[Image.Image]:
        recording, images = self.recording, []
        frames = np.flatnonzero(recording.episode == recording.episode[self.display_frames[0]])
        for step, frame in enumerate(frames.tolist()):
            tiles = [self._render_frame_tile(frame)]
            tiles += [self._render_frame_tile(frame, maps[frame]) for maps in heatmaps.values()]
            images.append(self._make_grid([str(recording.instruction[frame]), *heatmaps], [(f"step {step}", tiles)]))
        return images

    def _compute_word_rows(self) -> list[list[Any]]:
        """Returns (run, episode, word, share) rows for the displayed episodes of the runs that read tokens."""
        recording, rows = self.recording, []
        for name, run in self.runs.items():
            for episode in recording.episode[self.display_frames].tolist() if has_word_tokens(run) else ():
                full_episode = recording.get_episode_prefix(np.flatnonzero(recording.episode == episode)[-1])
                rows += [
                    [name, episode, word, round(share, 4)]
                    for word, share in compute_word_shares(run, self.attribution_targets[name], full_episode)
                ]
        return rows

    def write(self, methods: Sequence[str], output_directory: Path) -> dict[str, list[list[str]]]:
        """Writes all output files. Returns each method's table of shares, if the simulator has masks."""
        image_names = (f"{method}{suffix}" for method in methods for suffix in (".png", "_instructions.png", ".gif"))
        pages.claim_output_directory(output_directory, "shares.csv", "words.csv", "attributions.npz", *image_names)
        fields = vars(self.recording) | self.recording.observation | {"instruction": self.recording.instruction}
        arrays: dict[str, Any] = {
            name: values for name, values in fields.items() if isinstance(values, np.ndarray) and values.dtype != object
        }
        arrays["runs"] = np.array(list(self.runs))
        page_parts, tables, share_rows = [pages.render_paragraph(_LEGEND)], {}, []
        for method in methods:
            signed_attributions = {
                name: compute_attributions(self.attribution_targets[name], policy_inputs, method)
                for name, policy_inputs in self.policy_inputs.items()
            }
            arrays[method] = np.stack(list(signed_attributions.values()))
            heatmaps = {
                name: compute_attribution_magnitude(attributions) for name, attributions in signed_attributions.items()
            }
            page_parts += [pages.render_heading(method.replace("_", " ").capitalize())]
            page_parts += [
                _save_animation(
                    [self._render_run_comparison(heatmaps)], output_directory / f"{method}.png", "The runs side by side"
                )
            ]
            if self.recording.mask is not None:
                shares_by_run = {name: compute_region_shares(self.recording, maps) for name, maps in heatmaps.items()}
                tables[method] = _build_share_table(shares_by_run)
                share_rows += [
                    _format_share_row(name, method, share) for name, shares in shares_by_run.items() for share in shares
                ]
                page_parts += [pages.render_paragraph(TABLE_NOTE), pages.render_table(tables[method])]
            if "mission" in self.recording.observation:
                note = "One frame under each instruction"
                page_parts += [
                    _save_animation(
                        [self._render_instruction_comparison(method)],
                        output_directory / f"{method}_instructions.png",
                        note,
                    )
                ]
            page_parts += [
                _save_animation(self._render_episode(heatmaps), output_directory / f"{method}.gif", "One episode")
            ]
        if word_rows := self._compute_word_rows():
            write_text(output_directory / "words.csv", format_csv([["run", "episode", "word", "share"], *word_rows]))
            table = [["run", "episode", "instruction"]]
            for (name, episode), rows in groupby(word_rows, key=lambda row: row[:2]):
                table.append([name, str(episode), " ".join(f"{word} ({share:.0%})" for *_, word, share in rows)])
            page_parts += [
                pages.render_heading("Words"),
                pages.render_paragraph(_WORDS_NOTE),
                pages.render_table(table),
            ]
        with atomic_write(output_directory / "attributions.npz") as temporary_path:
            np.savez_compressed(temporary_path, **arrays)
        if tables:
            column_names = [
                f"{quantity}{suffix}" for quantity in ("attribution", "pixels") for suffix in ("", "_low", "_high")
            ]
            write_text(
                output_directory / "shares.csv",
                format_csv([["run", "method", "frames", "episodes", "region", *column_names], *share_rows]),
            )
        write_text(output_directory / "index.html", pages.render_page(f"Saliency of the {self.output}", page_parts))
        return tables


TABLE_NOTE = "Percent of the attribution, with its 95% interval, and percent of the pixels:"


def _save_animation(frames: list[Image.Image], path: Path, description: str) -> str:
    gif_options = {"save_all": True, "append_images": frames[1:], "duration": _FRAME_DURATION_MS, "loop": 0}
    with atomic_write(path) as temporary_path:
        frames[0].save(temporary_path, **(gif_options if path.suffix == ".gif" else {}))  # type: ignore[arg-type]
    return pages.render_paragraph(f"{description}:") + pages.render_picture(path, description)


def _format_share_row(run: str, method: str, share: Share) -> list[Any]:
    values = (round(value, 5) for value in (*share.attribution, *share.pixels))
    return [run, method, share.frames, share.episodes, share.region, *values]


def _build_share_table(shares_by_run: dict[str, list[Share]]) -> list[list[str]]:
    rows: dict[tuple[str, str], list[str]] = {}
    for name, shares in shares_by_run.items():
        for share in shares:
            mean, low, high = (100 * value for value in share.attribution)
            row = rows.setdefault((share.frames, name), [name, share.frames, str(share.episodes)])
            row.append(f"{mean:.1f} ({low:.1f} to {high:.1f}) on {100 * share.pixels.mean:.1f}")
    return [["run", "frames", "episodes", *REGIONS], *sorted(rows.values(), key=lambda row: row[1])]
