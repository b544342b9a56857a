"""From blocks of samples to findings. Live runs, replays and files share this one path."""

from cablewatch.pipeline.offline import analyze, run_offline

__all__ = ["analyze", "run_offline"]
