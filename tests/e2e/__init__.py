"""Tests of one deployment, made by following the deployment guide against the emulator."""
