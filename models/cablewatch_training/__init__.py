"""Builds the models. The only package that uses TensorFlow."""

import os

# Both must be set before TensorFlow loads. oneDNN makes our small convolutions four times slower.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
