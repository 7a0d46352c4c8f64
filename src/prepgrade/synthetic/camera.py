"""From radiance to the pixels of a photo."""

import numpy as np
from numpy.random import Generator

from prepgrade.domain.arrays import Floats, Mask, Pixels
from prepgrade.domain.height_map import blur
from prepgrade.synthetic.noise import log_uniform, smooth_noise


def develop(rng: Generator, radiance: Floats, subject: Mask) -> Pixels:
    """Expose for the subject, then add a lens's softness, a sensor's noise and a phone's tone curve and sharpening."""
    uneven = np.exp(smooth_noise(rng, radiance.shape, len(radiance)) * rng.uniform(0, 0.15))
    radiance = blur(np.maximum(radiance, 0) * uneven[..., None], log_uniform(rng, 0.45, 1.4))
    metered = radiance[subject] if subject.any() else radiance
    exposed = radiance * float(log_uniform(rng, 0.3, 1.0) / (np.percentile(metered[::7], 90) + 1e-4))
    if rng.random() < 0.5:
        shoulder = rng.uniform(0.2, 1.5)
        exposed = exposed * (1 + 0.7 * shoulder) / (1 + shoulder * exposed)
    pixels = np.minimum(exposed, 1) ** rng.uniform(0.4, 0.56)
    grain = rng.standard_normal((*pixels.shape[:2], rng.choice([1, 3])), np.float32)
    pixels = pixels + grain * log_uniform(rng, 0.001, 0.018)
    if rng.random() < 0.35:
        pixels += (pixels - blur(pixels, rng.uniform(0.8, 2.5))) * rng.uniform(0.2, 1.2)
    return np.asarray(np.clip(pixels * 255 + 0.5, 0, 255).astype(np.uint8))
