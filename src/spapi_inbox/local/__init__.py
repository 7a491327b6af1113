"""The stack on this machine: an AWS emulator and an SP-API simulator."""
