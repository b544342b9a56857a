"""How like the real rows the generated ones are: the paper's four measures, and its heat maps."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.distance import cdist, pdist

from cablewatch.core.signals import Floats
from cablewatch_training.substation.rows import Labels

_BINS = 10


def measures(
    real: Floats, real_labels: Labels, made: Floats, made_labels: Labels
) -> dict[str, float]:
    """Each measure on scaled values, state by state, and then its mean over the states."""
    pairs = [(real[real_labels == k], made[made_labels == k]) for k in np.unique(made_labels)]
    low, span = real.min(axis=0), np.maximum(np.ptp(real, axis=0), 1e-9)
    values = [
        (
            kl_divergence(ours, theirs),
            mean_cosine((ours - low) / span, (theirs - low) / span),
            np.sum((correlations(ours) - correlations(theirs)) ** 2),  # Eq. 8
            ssim(correlations(ours), correlations(theirs)),
        )
        for ours, theirs in pairs
    ]
    names = ("kl_divergence", "mean_cosine", "correlation_deviation", "heat_map_ssim")
    return (
        dict(zip(names, np.mean(values, axis=0).round(4).tolist(), strict=True)) if values else {}
    )


def kl_divergence(real: Floats, made: Floats) -> float:
    """Eq. 4 for each column's histogram, and then the mean. Half a count keeps it finite."""
    divergences = []
    for ours, theirs in zip(real.T, made.T, strict=True):
        edges = np.histogram_bin_edges(np.append(ours, theirs).round(9), _BINS)
        p, q = (np.histogram(values.round(9), edges)[0] + 0.5 for values in (ours, theirs))
        divergences.append(np.sum(p / p.sum() * np.log(p / p.sum() / (q / q.sum()))))
    return float(np.mean(divergences))


def mean_cosine(real: Floats, made: Floats) -> float:
    """Eqs. 5 and 6: over every pair of a real and a generated row."""
    ours, theirs = (x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12) for x in (real, made))
    return float(ours.mean(axis=0) @ theirs.mean(axis=0))


def correlations(points: Floats) -> Floats:
    """Eq. 7. A column that never changes goes with no other."""
    centred = points - points.mean(axis=0)
    unit = centred / np.linalg.norm(centred, axis=0).clip(1e-6)
    return np.where(np.eye(points.shape[1], dtype=bool), 1.0, unit.T @ unit)


def ssim(first: Floats, second: Floats) -> float:
    """Eq. 9 over two whole heat maps, whose grey runs from 0 to 1 as correlation does from -1."""
    x, y = (first + 1) / 2, (second + 1) / 2
    covariance = np.mean((x - x.mean()) * (y - y.mean()))
    luminance = (2 * x.mean() * y.mean() + 0.01**2) / (x.mean() ** 2 + y.mean() ** 2 + 0.01**2)
    return float(luminance * (2 * covariance + 0.03**2) / (x.var() + y.var() + 0.03**2))


def energy_distance(real: Floats, made: Floats) -> float:
    """Zero on average for one distribution; unlike the four, it punishes copying and shrinking."""
    within = (pdist(points).mean() if len(points) > 1 else 0.0 for points in (real, made))
    return float(2 * cdist(real, made).mean() - sum(within))


def heat_maps(points: Mapping[str, Floats], names: Sequence[str], title: str) -> bytes:
    """Side by side, as a PNG image."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "font.size": 7}):
        figure = Figure((1.8 + 3.2 * len(points), 5), layout="constrained")
        panels = figure.subplots(1, len(points), sharey=True, squeeze=False)[0]
        for panel, (method, own) in zip(panels, points.items(), strict=True):
            image = panel.imshow(correlations(own), cmap="RdBu_r", vmin=-1, vmax=1)
            panel.set_title(f"{method} ({len(own)} rows)", fontsize=10)
            panel.set_xticks(range(len(names)), names, rotation=90)
            panel.set_yticks(range(len(names)), names)
        figure.colorbar(image, ax=panels, shrink=0.7, label="correlation")
        figure.suptitle(title, fontsize=11)
        figure.savefig(image_file := io.BytesIO(), dpi=110)
    return image_file.getvalue()
