"""The shipped models: one folder a diagnosis, holding model.tflite and card.json."""
