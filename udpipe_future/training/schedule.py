"""How many steps training takes, and at which learning rates."""

import math
from dataclasses import dataclass

from udpipe_future.training.config import Stage, TrainingConfig, parse_stages

MAX_EPOCHS = 20  # Of a fitted schedule.
WARM_UP = 0.04  # Share of the steps.
SHORT_EPOCHS = 6  # Of a schedule that `--words` cuts down.


@dataclass(frozen=True)
class Schedule:
    stages: list[Stage]
    steps_per_epoch: int
    decay: str
    words_per_step: float

    @classmethod
    def fit(cls, config: TrainingConfig, sentences: int, words: int) -> "Schedule":
        steps_per_pass = math.ceil(sentences / config.batch_size)
        steps = min(config.fitted_words / math.sqrt(words), config.fitted_passes) * steps_per_pass
        steps_per_epoch = max(steps_per_pass, config.min_epoch_batches or round(steps / MAX_EPOCHS))
        fitted = [Stage(max(1, round(steps / steps_per_epoch)), config.fitted_rate)]
        stages = parse_stages(config.epochs) if config.epochs else fitted
        schedule = cls(stages, steps_per_epoch, config.decay, words / steps_per_pass)
        return schedule._shortened(config.words, steps_per_pass) if 0 < config.words < schedule.words else schedule

    @property
    def epochs(self) -> int:
        return sum(stage.epochs for stage in self.stages)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    @property
    def words(self) -> int:
        """About how many it reads."""
        return round(self.steps * self.words_per_step)

    def _shortened(self, words: int, steps_per_pass: int) -> "Schedule":
        """The stages in their proportions, over about so many words. An epoch is still at least a pass."""
        steps, common = words / self.words_per_step, math.gcd(*(stage.epochs for stage in self.stages))
        least = self.epochs // common
        times = max(1, min(SHORT_EPOCHS, int(steps / steps_per_pass)) // least)
        stages = [Stage(stage.epochs // common * times, stage.rate) for stage in self.stages]
        return Schedule(stages, max(steps_per_pass, round(steps / (least * times))), self.decay, self.words_per_step)

    def stage_epochs(self) -> list[tuple[int, float]]:
        """For each epoch, its number within its stage, and that stage's rate."""
        return [(number + 1, stage.rate) for stage in self.stages for number in range(stage.epochs)]

    def rate(self, step: int) -> float:
        _, rate = self.stage_epochs()[step // self.steps_per_epoch]
        if self.decay == "none":
            return rate
        return rate * min(1, (step + 1) / (WARM_UP * self.steps)) * (1 + math.cos(math.pi * step / self.steps)) / 2

    def __str__(self) -> str:
        stages = ",".join(f"{stage.epochs}:{stage.rate:g}" for stage in self.stages)
        return f"--epochs {stages} --min_epoch_batches {self.steps_per_epoch} --decay {self.decay}"
