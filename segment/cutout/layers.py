"""Cut-outs as transparent pictures."""

from functools import partial

import numpy as np

from segment.base.planes import Bytes
from segment.base.workers import ONE_THREAD, Workers
from segment.model.posterior import Maps
from segment.model.segmentation import Segmentation


def with_alpha(photo: Bytes, alpha: Bytes) -> Bytes:
    """(H, W, 4). What is cut away must not linger under alpha 0, where an editor would reveal it."""
    import cv2

    layer = np.asarray(cv2.cvtColor(cv2.bitwise_and(photo, photo, mask=alpha), cv2.COLOR_RGB2RGBA), np.uint8)
    layer[..., 3] = alpha
    return layer


def cutout_layers(result: Segmentation, class_ids: range, workers: Workers) -> Maps:
    """For each class, the photograph with that class's probability as its alpha."""
    photo = result.posterior.pixels.rgb(workers)

    def layer(class_id: int) -> Bytes:
        return with_alpha(photo, result.posterior.grey_maps([class_id], ONE_THREAD)[0]())

    return [partial(layer, class_id) for class_id in class_ids]
