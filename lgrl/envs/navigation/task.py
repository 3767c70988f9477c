"""The task of reaching a named or described object in a scene, on either back end."""

from collections.abc import Mapping, Sequence
from typing import Any

from lgrl.envs.navigation.base_task import TRIAL_EPISODES, BaseNavigationTask
from lgrl.envs.navigation.language.generator import Grammar, create_grammar
from lgrl.envs.navigation.language.instruction import list_covering_sentences, parse_instruction
from lgrl.envs.navigation.language.level import LevelGenerator, LevelSampler
from lgrl.envs.navigation.missions.sampler import MissionSampler
from lgrl.envs.navigation.scene import Distance, Scene, TextureSets
from lgrl.envs.navigation.scene_file import load_scene, serialise_scene
from lgrl.envs.navigation.scene_generator import SceneGenerator, SceneSampler
from lgrl.envs.navigation.simulator import BackendName
from lgrl.envs.navigation.world import World, compute_max_depth
from lgrl.envs.reaching import UNSEEN, make_image_spaces
from lgrl.envs.task import NEW_WORDING
from lgrl.errors import UserError

NEW_PAIRS = "new pairs"


class NavigationTask(BaseNavigationTask):
    """First-person navigation.

    Args:
        scene: A scene file, or the name of a built-in scene.
        image_size: Height and width of the frames.
        distance: The distance whose decrease is rewarded, if not the scene's own choice.
        depth: Also observe each pixel's depth, in metres.
        top_view: Also observe a map from above, with the objects and the agent.
        frame_stack: How many of the latest frames each image holds, along its channels.
        mission_sampler: The class path of a MissionSampler, whose missions replace those of the scene.
    """

    world: World
    condition: str | None = None  # the name of a level's held-out variant

    def __init__(
        self,
        scene: str = "v1",
        image_size: tuple[int, int] = (32, 48),
        distance: Distance | None = None,
        depth: bool = False,
        top_view: bool = False,
        frame_stack: int = 1,
        goals: Sequence[str] | None = None,
        backend: BackendName = "batched",
        mission_sampler: str | None = None,
    ) -> None:
        loaded_scene = load_scene(scene, distance)
        if loaded_scene.missions and goals is not None and mission_sampler is None:
            raise UserError(
                "This task generates its missions, so --goals does not apply. lgrl play accepts any of them."
            )
        self.observation_space = make_image_spaces(
            image_size, compute_max_depth(loaded_scene), depth, top_view, frame_stack
        )
        self.world, self.frame_stack = World(loaded_scene, self.image_size, mission_sampler is not None), frame_stack
        self.goal_reward, self.max_steps = abs(loaded_scene.rules.goal_reward) or None, loaded_scene.rules.max_steps
        ends_at_wrong_object = loaded_scene.rules.wrong_target_reward is not None
        super().__init__(loaded_scene.instructions, goals, backend, mission_sampler, ends_at_wrong_object)
        if self.has_grammar:
            self.max_missions = 100  # nearly every episode needs the encoder anyway

    @staticmethod
    def make_stored_settings(settings: dict[str, Any]) -> dict[str, Any]:
        settings = BaseNavigationTask.make_stored_settings(settings)
        return settings | {"scene": serialise_scene(settings["scene"])} if "scene" in settings else settings

    @property
    def scene(self) -> Scene:
        return self.world.scene

    @property
    def has_grammar(self) -> bool:
        """Whether its missions come from the levels' grammar."""
        return self.scene.missions is not None and self.mission_sampler is None

    @property
    def paraphrase_corpus(self) -> str | None:
        return "levels" if self.has_grammar else super().paraphrase_corpus

    def variants(self) -> Mapping[str, NavigationTask]:
        variants, textures = {}, self.scene.textures
        if textures and textures.unseen:
            scene = self.scene.model_copy(update={"textures": TextureSets(seen=textures.unseen)})
            variants[UNSEEN] = self.replace(world=World(scene, self.image_size, self.mission_sampler is not None))
        if (missions := self.scene.missions) and self.has_grammar:
            variants |= {name: self.replace(condition=name) for name in [NEW_PAIRS] * bool(missions.new_pairs)}
            variants[NEW_WORDING] = self.replace(condition=NEW_WORDING)
        return variants

    def require_trainable(self) -> None:
        """Also raise `UserError` if `scene.missions` allows no mission of some kind, or none with a new pair."""
        super().require_trainable()
        for name, task in {"training": self, **self.variants()}.items() if self.has_grammar else ():
            try:
                task.sample_texts(TRIAL_EPISODES)
            except UserError as error:
                raise UserError(f"The scene cannot generate missions for {name}. {error}") from error

    def parse_goal(self, sentence: str) -> str | None:
        return instruction.name if self.has_grammar and (instruction := parse_instruction(sentence)) else None

    def resolve_goal(self, name: str) -> str:
        if not self.has_grammar:
            return super().resolve_goal(name)
        if (goal := self.parse_goal(name)) is None:
            raise UserError(f"{name!r} is not a goal of this task. Describe one, as in 'large blue cone'.")
        return goal

    def get_instruction_goal(self, instruction: str) -> str:
        return self.parse_goal(instruction) or super().get_instruction_goal(instruction)

    def get_covering_missions(self) -> list[str]:
        return list_covering_sentences() if self.has_grammar else super().get_covering_missions()

    def _create_grammar(self) -> Grammar | None:
        return create_grammar(self.scene.missions, self.condition == NEW_PAIRS) if self.scene.missions else None

    def create_generator(self, num_envs: int) -> SceneGenerator:
        if grammar := self._create_grammar():
            return LevelGenerator(self.world, num_envs, grammar)
        return SceneGenerator(self.world, num_envs, self.goals or list(self.scene.objects))

    def create_default_sampler(self) -> MissionSampler:
        if grammar := self._create_grammar():
            return LevelSampler(grammar, self.condition == NEW_WORDING)
        return SceneSampler(self, self.scene)
