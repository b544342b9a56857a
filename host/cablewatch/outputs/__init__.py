"""Telling other systems: MQTT and a command hook."""
