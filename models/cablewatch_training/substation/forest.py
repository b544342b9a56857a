"""The tree ensemble, and its export as a TFLite model, so that it runs as a network does."""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier

from cablewatch_training.substation.rows import Labels

NETWORK = "{trees} extremely randomised trees, walked by table look-ups"
QUANTIZATION = "float32 thresholds and 8-bit votes"
_DEPTH = 24
_ROWS_TO_SPARE = 30


class Forest:
    def __init__(self, states: int, trees: int) -> None:
        self._states = states
        self._model = ExtraTreesClassifier(trees, max_features=0.4, max_depth=_DEPTH)

    def fit(self, inputs: NDArray[np.float32], labels: Labels, seed: int) -> None:
        # A leaf of one row would learn a wrong label, but the smallest tables can spare no row.
        leaf = 2 if np.unique(labels, return_counts=True)[1].min() >= _ROWS_TO_SPARE else 1
        self._model.set_params(random_state=seed, min_samples_leaf=leaf).fit(inputs, labels)

    def predict(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._for_every_state(self._model.predict_proba(inputs))

    def export(self) -> bytes:
        """Every tree takes one step at a time, together. A leaf leads to itself."""
        trees = [estimator.tree_ for estimator in self._model.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        right, feature, threshold, votes = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("children_right", "feature", "threshold", "value")
        )
        leaf = right < 0
        right = np.where(leaf, np.arange(len(leaf)), right + np.repeat(roots, sizes)).astype(
            np.int32
        )
        feature = feature.clip(0).astype(np.int32)
        threshold = np.where(leaf, -1e30, threshold).astype(np.float32)
        votes = np.rint(255 * self._for_every_state(votes[:, 0]) * leaf[:, None]).astype(np.uint8)

        def walk(inputs: Any) -> Any:
            rights, features, thresholds = map(tf.constant, (right, feature, threshold))
            row, nodes = tf.reshape(inputs, (-1,)), tf.constant(roots)
            for _ in range(max(tree.max_depth for tree in trees)):
                below = tf.gather(row, tf.gather(features, nodes)) <= tf.gather(thresholds, nodes)
                # Trees are grown depth first, so a node's left child comes next.
                nodes = tf.where(below, nodes + 1, tf.gather(rights, nodes))
            totals = tf.reduce_sum(tf.cast(tf.gather(votes, nodes), tf.float32), 0, keepdims=True)
            return totals / tf.reduce_sum(totals)

        function = tf.function(
            walk, [tf.TensorSpec((1, self._model.n_features_in_))], autograph=False
        )
        converter = tf.lite.TFLiteConverter.from_concrete_functions(
            [function.get_concrete_function()], function
        )
        return bytes(converter.convert())

    def _for_every_state(self, shares: NDArray[Any]) -> NDArray[np.float32]:
        """A fold may lack a rare state."""
        wide = np.zeros((len(shares), self._states), np.float32)
        wide[:, self._model.classes_] = shares
        return wide
