"""What became of an export."""

from dataclasses import dataclass, field

from capscope.base.wording import counted


class ExportFailedError(RuntimeError):
    """Some of an export is missing. The rest is written, and the same call goes on from it."""


@dataclass
class ExportResult:
    """`photo_count` is None for a format without photos. `losses` has each lost image, its photo and why."""

    out: str
    warnings: list[str] = field(default_factory=list)
    photo_count: int | None = None
    shard_count: int = 0
    written_count: int = 0
    losses: list[list[str]] = field(default_factory=list)
    failure: str = ""

    def sentence(self) -> str:
        if self.photo_count is None:
            return self.out
        done = self.shard_count - self.written_count
        spared = f" Of {counted(self.shard_count, 'shard')}, {done:,} had been written before." * bool(
            done and not self.failure
        )
        return f"{self.out} has {counted(self.photo_count, 'photo')} with their captions.{spared}"

    def refuse_failures(self) -> None:
        if self.failure:
            raise ExportFailedError(self.failure)
        if self.losses:
            image_id, _, reason = self.losses[0]
            raise ExportFailedError(
                f"left out {counted(len(self.losses), 'photo')}, such as {image_id!r}: {reason}"
            )
